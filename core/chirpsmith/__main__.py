from chirpsmith.cli.main import main

main()
