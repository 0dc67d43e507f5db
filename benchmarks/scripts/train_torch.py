"""The loops that a PyTorch user writes: plain, with Lightning, and tuned by hand for LeNet-5."""

import argparse
import json
import runpy
import time

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, transforms

parser = argparse.ArgumentParser()
parser.add_argument("loop", choices=("plain", "lightning", "tuned"))
for name in ("--model", "--device", "--mnist", "--arrays", "--photos"):
    parser.add_argument(name)
for name in ("--epochs", "--workers"):
    parser.add_argument(name, type=int)
for name in ("--augment", "--test"):
    parser.add_argument(name, action="store_true")
parser.add_argument("--batch-size", type=int, default=128)
args = parser.parse_args()
on_gpu = args.device == "cuda"
torch.manual_seed(0)
torch.backends.cudnn.benchmark = True
report = {"epochs": []}


class Pictures(Dataset):
    """Arrays, served as torchvision's CIFAR10 serves them."""

    def __init__(self, transform):
        arrays = np.load(args.arrays)
        self.x, self.y, self.transform = arrays["x_train"], arrays["y_train"], transform

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.x[index])), self.y[index]


def dataset(train=True):
    if args.mnist:
        steps = [transforms.RandomCrop(32, padding=1)] if args.augment and train else []
        scale = [transforms.Normalize(0.1, 0.275)] if args.test else []
        transform = transforms.Compose([*steps, transforms.ToTensor(), *scale])
        digits = datasets.MNIST(args.mnist, train, transform)
        digits.data = F.pad(digits.data, (2, 2, 2, 2))  # once, not for every sample
        return digits
    if args.arrays:
        steps = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
        return Pictures(transforms.Compose([*steps, transforms.ToTensor()]))
    steps = [transforms.Resize(64), transforms.CenterCrop(64), transforms.ToTensor()]
    return datasets.ImageFolder(args.photos, transforms.Compose(steps))


def loader():
    return DataLoader(
        dataset(),
        args.batch_size,
        shuffle=True,
        num_workers=args.workers,
        persistent_workers=args.workers > 0,
        pin_memory=on_gpu,
    )


def optimiser(model, steps, **options):
    adamw = torch.optim.AdamW(model.parameters(), 0.01, (0.9, 0.99), weight_decay=0.1, **options)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        adamw,
        0.01,
        args.epochs * steps,
        pct_start=0.25,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    return adamw, schedule


def end_epoch(started):
    if on_gpu:
        torch.cuda.synchronize()
    report["epochs"].append({"train_seconds": time.perf_counter() - started})


def fit(model, batches, steps, **options):
    adamw, schedule = optimiser(model, steps, **options)
    for _ in range(args.epochs):
        started = time.perf_counter()
        for x, y in batches():
            x, y = x.to(args.device, non_blocking=True), y.to(args.device, non_blocking=True)
            adamw.zero_grad()
            F.cross_entropy(model(x), y, label_smoothing=0.1).backward()
            adamw.step()
            schedule.step()
        end_epoch(started)


def plain():
    model, batches = runpy.run_path(args.model)["Model"]().to(args.device), loader()
    fit(model, lambda: batches, len(batches))
    if args.test:
        digits = dataset(train=False)
        with torch.no_grad():
            model.eval()
            hits = [
                model(x.to(args.device)).argmax(1).cpu() == y for x, y in DataLoader(digits, 1000)
            ]
        report["test_accuracy"] = torch.cat(hits).float().mean().item()


def tuned():
    """Resident data, channels last, max pool before ReLU, and a fused optimiser."""
    model = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(inplace=True), nn.Linear(120, 84), nn.ReLU(inplace=True)),
        nn.Linear(84, 10),
    ).to(args.device, memory_format=torch.channels_last)
    digits = dataset()
    x, y = (digits.data[..., None] / 255).to(args.device), digits.targets.to(args.device)

    def batches():
        for part in torch.randperm(len(x), device=args.device).split(args.batch_size):
            yield x.index_select(0, part).permute(0, 3, 1, 2), y[part]

    fit(model, batches, -(-len(x) // args.batch_size), fused=True)


def lightning():
    import lightning

    batches = loader()

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = runpy.run_path(args.model)["Model"]()

        def training_step(self, batch):
            return F.cross_entropy(self.model(batch[0]), batch[1], label_smoothing=0.1)

        def configure_optimizers(self):
            adamw, schedule = optimiser(self, len(batches))
            return [adamw], [{"scheduler": schedule, "interval": "step"}]

        def on_train_epoch_start(self):
            self.started = time.perf_counter()

        def on_train_epoch_end(self):
            end_epoch(self.started)

    trainer = lightning.Trainer(
        accelerator=args.device, devices=1, max_epochs=args.epochs, barebones=True
    )
    trainer.fit(Classifier(), batches)


if __name__ == "__main__":
    {"plain": plain, "lightning": lightning, "tuned": tuned}[args.loop]()
    print(json.dumps(report))
