"""Milliseconds for the first use of each public call."""

import json
import sys
import time

import torch  # noqa: F401

import archspec

spec, photos, out, device = sys.argv[1:]
times = {}


def timed(name, call, *arguments, **options):
    started = time.perf_counter()
    result = call(*arguments, **options)
    times[name] = (time.perf_counter() - started) * 1000
    return result


net = timed("load", archspec.load, spec)
timed("loads", archspec.loads, timed("to_yaml", net.to_yaml))
timed("with_vars", net.with_vars, classes=3)
for name in ("table", "explain", "to_source", "to_networkx"):
    timed(name, getattr(net, name))
timed("draw", net.draw, f"{out}.svg")
module = timed("to_torch", net.to_torch)
timed("from_torch", archspec.from_torch, module, net.graph.inputs[0].shape)
timed("train, 1 epoch", archspec.train, net, photos, epochs=1, out=out, device=device, quiet=True)
timed("read_weights", archspec.read_weights, out)
run = timed("load_run", archspec.load_run, out, device)
timed("predict", run.predict, photos)
timed("evaluate", run.evaluate, photos)
timed("features", run.features, photos, net.layers[-2].name)
timed("export", archspec.export, run, f"{out}.py", "pytorch")
print(json.dumps(times))
