"""archspec beside its peers; see docs/speed.md."""
