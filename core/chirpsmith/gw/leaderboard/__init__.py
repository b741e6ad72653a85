"""Several pipelines on one data set, beside the published figures."""
