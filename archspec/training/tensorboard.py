"""TensorBoard logs, for those who install the extra."""

from pathlib import Path

from archspec.training.records import Epoch


class Board:
    def __init__(self, run: Path) -> None:
        from torch.utils.tensorboard.writer import SummaryWriter

        self.writer = SummaryWriter(str(run / "tensorboard"))

    def add(self, epoch: Epoch, losses: list[tuple[float, float]], per_epoch: int) -> None:
        for done, loss in losses:
            self.writer.add_scalar("step/train_loss", loss, round(done * per_epoch))
        for name, value in epoch.model_dump(exclude={"epoch"}, exclude_none=True).items():
            self.writer.add_scalar(f"epoch/{name}", value, epoch.epoch)
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()
