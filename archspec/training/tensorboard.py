"""TensorBoard logs, for those who install the extra."""

from pathlib import Path

from archspec.training.records import Epoch


def log_epoch(run: Path, epoch: Epoch, losses: list[tuple[float, float]], per_epoch: int) -> None:
    from torch.utils.tensorboard.writer import SummaryWriter

    with SummaryWriter(str(run / "tensorboard")) as writer:  # type: ignore[no-untyped-call]
        for done, loss in losses:
            writer.add_scalar("step/train_loss", loss, round(done * per_epoch))
        for name, value in epoch.model_dump(exclude={"epoch"}, exclude_none=True).items():
            writer.add_scalar(f"epoch/{name}", value, epoch.epoch)
