"""What a run folder's JSON files hold."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from archspec.data import DataSettings, Preprocessing
from archspec.training.task import TaskKind

FORMAT_VERSION = 1


class _Json(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ClassScore(_Json):
    """A ratio is None where nothing was counted for it."""

    name: str
    support: int
    precision: float | None
    recall: float | None
    iou: float | None = None


class Mistake(_Json):
    index: int
    name: str
    loss: float


class Scores(_Json):
    """How a network did on one split. What does not apply to its task is None."""

    split: str
    samples: int
    loss: float
    accuracy: float | None = None
    largest_class_share: float | None = None
    mean_iou: float | None = None
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    per_class: list[ClassScore] = []
    confusion: list[tuple[int, int, int]] = []  # true class, predicted class, count
    worst: list[Mistake] = []


class Epoch(_Json):
    epoch: int
    train_loss: float
    train_seconds: float
    train_accuracy: float | None = None
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    validation_mean_iou: float | None = None

    @property
    def merit(self) -> tuple[float, float]:
        """Higher is better. Only validation data counts."""
        overlap = self.validation_mean_iou
        score = self.validation_accuracy if overlap is None else overlap
        return score or 0.0, -(self.validation_loss or 0.0)


class Metrics(_Json):
    """metrics.json."""

    status: Literal["unfinished", "diverged", "finished"] = "unfinished"
    task: TaskKind
    classes: list[str]
    train_accuracy: float | None = None
    validation_accuracy: float | None = None
    test_accuracy: float | None = None
    steps: int = 0
    kept_epoch: int | None = None
    epochs: list[Epoch] = []
    results: dict[str, Scores] = {}
    loss_curve: list[tuple[float, float]] = []  # epochs done, mean loss since the last point


class RunRecord(_Json):
    """run.json: what is settled before the first step."""

    format_version: int = FORMAT_VERSION
    versions: dict[str, str]
    device: str
    processes: PositiveInt
    preprocessing: Preprocessing
    data_settings: DataSettings
    data_fingerprint: str
    validation_digest: str | None = None
    new_layers: list[str] = []  # those that loaded weights did not fill
    target_mean: list[float] | None = None
    target_std: list[float] | None = None
    tensorboard: bool = False
