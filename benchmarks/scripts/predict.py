"""Labels a folder of photos with a run's weights, and prints the seconds after the imports."""

import json
import runpy
import sys
import time

import torch

device, run, folder, loop, *options = sys.argv[1:]


def ours():
    from archspec.training.run import Run

    return {
        "predict": lambda: Run(run, device).predict(folder),
        "evaluate": lambda: Run(run, device).evaluate(folder),
    }


def plain(source, workers):
    from safetensors.torch import load_file
    from torchvision import datasets, transforms

    @torch.inference_mode()
    def predict():
        model = runpy.run_path(source)["Model"]()
        model.load_state_dict(load_file(f"{run}/weights.safetensors"))
        model.to(device).eval()
        steps = [transforms.Resize(64), transforms.CenterCrop(64), transforms.ToTensor()]
        photos = datasets.ImageFolder(folder, transforms.Compose(steps))
        batches = torch.utils.data.DataLoader(photos, 64, num_workers=int(workers))
        return torch.cat([model(x.to(device)).softmax(1).argmax(1) for x, _ in batches]).tolist()

    return {"predict": predict}


if __name__ == "__main__":
    seconds = {}
    for name, work in (plain(*options) if loop == "plain" else ours()).items():
        started = time.perf_counter()
        work()
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))
