import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

import chirpsmith
from chirpsmith import hooks
from chirpsmith.cli.main import main
from chirpsmith.discovery.revisiting import edge_reruns
from chirpsmith.discovery.stored import StoredRun
from chirpsmith.errors import DataError, SettingsError
from chirpsmith_plugins.studies import ablate, report
from chirpsmith_plugins.studies.blocks import Section, Table
from tests.support import toy
from tests.support.servers import chat

MARKUP = "</script></pre><img src=x onerror=alert(1)> $\\frac$ {{ 7 * 7 }}"
RELEASED_RUN = Path(__file__).parents[2] / "fixtures/run-0.1.0"

pytestmark = pytest.mark.usefixtures("toy_plugins")


def with_markup(call):
    reply = toy.modelled_reply(call).replace("    return", f"    # {MARKUP}\n    return")
    status, body = chat(f"{MARKUP} {reply}")
    return status, body | {"model": MARKUP}


def model(server):
    server.answer = with_markup
    return {"llm": {"name": "openai", "model": MARKUP, "base_url": server.url}}


def search(folder, budget=22, settings=None):
    settings = {"engine.first_stage": 0} | (settings or {})
    return chirpsmith.discover(problem="curve", budget=budget, out=folder, settings=settings)


def test_a_run_gets_a_page_with_every_analysis(tmp_path, opened):
    run = search(tmp_path, 40)
    page = opened(tmp_path / "report.html")
    assert page.locator("h2").all_inner_texts() == [
        *("Result", "The program", "What each part is worth", "Progress", "Search tree", "Lineage"),
        *("Does it carry over?", "Diversity", "Depth", "Techniques", "Re-run edges"),
    ]
    assert "It beats every baseline" in page.inner_text(".headline")
    assert "symbolic proposer (no language model)" in page.inner_text("#section-1")
    assert page.inner_text("pre.code").strip() == run.pruning.source.strip()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("circle[data-number]").count() == 40


def test_a_click_shows_a_candidate_and_markup_stays_text(tmp_path, server, opened):
    run = search(tmp_path, settings=model(server))
    page = opened(tmp_path / "report.html")
    child = next(r for r in run.history if r.score and r.request and r.request.operator == "PC")
    page.click(f"circle[data-number='{child.number}']")
    panel = page.locator("#candidate")
    expect(panel.locator("h3")).to_contain_text(f"Program {child.number}: PC")
    for note in ("idea", "reflection", "description"):
        assert MARKUP in child.notes[note]
        expect(panel.locator("dl")).to_contain_text(child.notes[note])
    parent = child.request.parents[0]
    expect(panel.locator(".removed")).to_have_text(f"- {parent.source.splitlines()[-1]}")
    expect(panel.locator(".added")).to_have_text(f"+ {child.source.splitlines()[-1]}")
    panel.get_by_text("Prompt and reply: program").click()
    expect(panel.get_by_text("Write a hybrid that beats both")).to_be_visible()
    panel.locator("dd a").first.click()
    expect(panel.locator("h3")).to_contain_text(f"Program {parent.number}:")
    assert MARKUP in page.inner_text("pre.code") and MARKUP in page.inner_text("#section-1")
    assert page.locator("img[src=x]").count() == 0


def test_a_studys_page_leads_to_its_runs(tmp_path, opened):
    arms = {MARKUP: {"strategy.name": "random"}, "_hidden": {"strategy.name": "reevo"}}
    study = {"problem.name": "curve", "budget.evaluations": 5, "study.seeds": 2, "arms": arms}
    page = opened(ablate(study, out=tmp_path).folder / "report.html")
    assert MARKUP in page.inner_text("#section-1 table")
    page.get_by_role("link", name="report").first.click()
    expect(page.locator("h1")).to_have_text("The curve problem, searched by random")


def test_a_run_in_progress_has_a_report_and_goes_on(tmp_path):
    pages = {}

    class Onlooker:
        @hooks.hookimpl
        def chirpsmith_result(self, result):
            if result.number in (0, 20):
                pages[result.number] = report(tmp_path).read_text()

    search(tmp_path, 10)  # its summary is then out of date
    with hooks.listening(Onlooker()):
        assert search(tmp_path).evaluations == 22
    assert "The search has not finished" in pages[20] and "Search tree" in pages[20]
    assert "has not finished" not in (tmp_path / "report.html").read_text()


def test_a_run_with_no_result_yet_has_a_report(tmp_path):
    search(tmp_path, 1)
    with closing(sqlite3.connect(tmp_path / "run.db")) as database, database:
        database.execute("DELETE FROM results")
    assert "No program has a score yet" in report(tmp_path).read_text()


def test_a_run_stored_by_the_first_release_reports_reruns_and_resumes(tmp_path):
    folder = Path(shutil.copytree(RELEASED_RUN, tmp_path / "run"))
    stored = toy.rows(folder, "SELECT * FROM results ORDER BY 1")
    page = report(folder, rerun=[5], times=3).read_text()
    assert "The winner scores" in page and "made 3 times more" in page
    assert search(folder, 14, {"engine.first_stage": 0.25}).evaluations == 14
    assert toy.rows(folder, "SELECT * FROM results ORDER BY 1")[: len(stored)] == stored


def test_an_edge_is_made_again_from_the_same_prompts_and_never_bought_twice(tmp_path, server):
    run, given = search(tmp_path, settings=model(server)), model(server)
    calls = StoredRun.read(tmp_path).calls()
    child = next(r for r in run.history[12:] if r.score and len(calls[r.number]) == 3)
    history, before = toy.history(tmp_path), len(server.calls)
    with pytest.raises(SettingsError, match="needs --llm"):
        report(tmp_path, rerun=[child.number])
    for times in (4, 6):
        page = report(tmp_path, rerun=[child.number], times=times, settings=given).read_text()
    asked = {call.body["messages"][1]["content"] for call in server.calls[before:]}
    assert asked == {call["messages"][1]["text"] for call in calls[child.number][:2]}
    assert len(server.calls) - before == 2 * 6 and toy.history(tmp_path) == history
    (edge,) = edge_reruns(StoredRun.read(tmp_path))
    assert [c.fitness for c in edge.children] == [child.fitness] * 6
    assert "made 6 times more" in page


def test_the_command_reruns_a_symbolic_edge(tmp_path, capsys):
    search(tmp_path)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["report", str(tmp_path), "--rerun", "12", "--times", "8", "--json"])
    assert json.loads(capsys.readouterr().out) == {"report": str(tmp_path / "report.html")}
    (edge,) = edge_reruns(StoredRun.read(tmp_path))
    assert len(edge.children) == 8 and len({child.source for child in edge.children}) > 2


def test_a_model_can_tag_techniques_by_stage(tmp_path, server):
    search(tmp_path)
    given = model(server) | {"report.tags": "model"}

    def tags(call):
        root = len(call.body["messages"][0]["content"]) % 2
        return chat(json.dumps({"method": ["Square root" if root else "Polynomial"]}))

    server.answer = tags
    assert "method: square root" in report(tmp_path, settings=given).read_text()
    calls = len(server.calls)
    assert "labelled by" in report(tmp_path, settings=given).read_text()
    assert len(server.calls) == calls


def test_a_listener_adds_a_section_and_a_broken_one_costs_only_its_own(tmp_path, notices):
    class Counter:
        @hooks.hookimpl
        def chirpsmith_report_sections(self, subject):
            yield Section("Counts", [Table(["Scored"], [[f"<{len(subject.run.scored)}>"]])])

    class Broken:
        @hooks.hookimpl
        def chirpsmith_report_sections(self):
            raise RuntimeError("out of order")

    with hooks.listening(Counter()), hooks.listening(Broken()):
        search(tmp_path, 1)
    assert "&lt;1&gt;" in (tmp_path / "report.html").read_text()
    assert "out of order" in notices[-1]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(DataError, match="holds no run"):
        report(tmp_path)
    search(tmp_path, 3)
    with pytest.raises(SettingsError, match="no request 99"):
        report(tmp_path, rerun=[99])
    with pytest.raises(SettingsError, match="holds a different run"):
        report(tmp_path, rerun=[2], settings={"data.seed": 5})
    (tmp_path / "summary.json").write_text("{")
    with pytest.raises(DataError, match="not valid JSON"):
        report(tmp_path)
