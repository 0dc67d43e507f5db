"""The epochs of a run: steps, validation, the best weights, checkpoints and stopping."""

import math
import time
from contextlib import closing, nullcontext
from itertools import islice

import torch
from torch import Tensor

from archspec.data.wording import counted
from archspec.errors import ArchspecError
from archspec.training.allocator import keeping_freed_memory
from archspec.training.devices import in_layout
from archspec.training.evaluation import evaluate
from archspec.training.interrupts import Interrupt, catching_interrupts
from archspec.training.learner import Learner
from archspec.training.plots import draw_curves
from archspec.training.records import Epoch, Metrics
from archspec.training.report import epoch_line, progress_bar
from archspec.training.run_folder import CHECKPOINT, Checkpoint, RunFolder, Tensors
from archspec.training.target_scale import rescaled
from archspec.training.tensorboard import Board

CHECKPOINT_SECONDS = 60.0
# Hundreds of tiny epochs would otherwise spend most of their time on checkpoints.
_EPOCHS_ALWAYS_SAVED, _SHARE_FOR_SAVING = 10, 0.05
_STEPS_BETWEEN_AGREEMENTS = 16  # several processes must decide to pause at the same step
_CURVE_POINTS, _MOST_POINTS_AN_EPOCH = 300, 50


class Loop:
    def __init__(self, learner: Learner) -> None:
        self.learner, self.setup, self.recipe = learner, learner.setup, learner.recipe
        self.team, self.say = self.setup.team, self.setup.say
        classes = list(self.setup.data.preprocessing.classes)
        self.metrics = Metrics(task=self.setup.task.kind, classes=classes)
        self.best: Tensors = {}
        # This epoch so far: each step's loss, accuracy and samples, and the time taken.
        self.log = torch.zeros(learner.per_epoch, 3)
        self.seconds = torch.zeros(())

    def save(self, folder: RunFolder) -> None:
        if not self.team.leads:
            return
        tensors = self._checkpointed() | {f"best.{key}": t for key, t in self.best.items()}
        folder.write_checkpoint(Checkpoint(tensors, self.metrics))
        self._write_results(folder)

    def _write_results(self, folder: RunFolder) -> None:
        weights = self.best or self.setup.module.state_dict()
        folder.write_weights(rescaled(weights, self.setup.task, to_own_units=True))
        folder.write_metrics(self.metrics)
        draw_curves(folder, self.setup.spec.graph.name, self.metrics)

    def _checkpointed(self) -> dict[str, Tensor]:
        state = self.learner.state()
        if not self.metrics.steps:  # the optimiser's state is still all zeros
            state = {key: tensor for key, tensor in state.items() if key.startswith("model.")}
        return state | {"log": self.log, "seconds": self.seconds}

    def restore(self, folder: RunFolder) -> None:
        stored, self.metrics = folder.read_checkpoint()
        for key, tensor in self._checkpointed().items():
            if key not in stored or stored[key].shape != tensor.shape:
                raise folder.damaged(CHECKPOINT, "does not match spec.yaml")
            tensor.copy_(stored[key])
        self.best = {k.removeprefix("best."): t for k, t in stored.items() if k.startswith("best.")}
        self.team.gather(None)  # nobody may write until all have read
        if self.team.leads:  # a kill can fall between the checkpoint and these files
            self._write_results(folder)

    @keeping_freed_memory()
    def run(self, folder: RunFolder) -> None:
        """Train to the end, and leave the kept weights in the folder."""
        board = Board(folder.path) if self.setup.record.tensorboard and self.team.leads else None
        next_save = 0.0
        with catching_interrupts() as interrupt, closing(board) if board else nullcontext():
            while not self._is_done():
                epoch_ended, stops = self._train_until_pause(interrupt)
                self._require_finite(folder, self.log, *self.setup.module.state_dict().values())
                if epoch_ended:
                    self._end_epoch(folder, board)
                now = time.perf_counter()
                is_due = len(self.metrics.epochs) <= _EPOCHS_ALWAYS_SAVED or now > next_save
                if is_due or stops or self._is_done():
                    self.save(folder)
                    next_save = now + (time.perf_counter() - now) / _SHARE_FOR_SAVING
                if stops:
                    raise KeyboardInterrupt
        if self.metrics.steps < self.learner.steps:
            waited = counted(self.recipe.patience or 0, "epoch")
            self.say(f"stopped early: no better validation result for {waited}")

    def _train_until_pause(self, interrupt: Interrupt) -> tuple[bool, bool]:
        """Whether the epoch ended, and whether the user asked to stop."""
        learner, metrics = self.learner, self.metrics
        epoch, first = divmod(metrics.steps, learner.per_epoch)
        end = min(learner.per_epoch, first + learner.steps - metrics.steps)
        results = torch.zeros(end - first, 2, device=self.team.device)
        sizes: list[int] = []
        started, on_cpu = time.perf_counter(), self.team.device.type == "cpu"
        title = f"epoch {epoch + 1}/{learner.epochs}"
        with progress_bar(title, end, self.say.speaks, first) as advance:
            for batch in islice(learner.batches.epoch(epoch, start=first), end - first):
                results[len(sizes)] = result = learner.learn(batch, metrics.steps)
                sizes.append(batch.total)
                metrics.steps += 1
                advance()
                if self.team.size == 1 or metrics.steps % _STEPS_BETWEEN_AGREEMENTS == 0:
                    is_due = time.perf_counter() - started > CHECKPOINT_SECONDS
                    # Reading a GPU's loss would make the host wait for it at every step.
                    is_lost = on_cpu and not math.isfinite(result.tolist()[0])
                    if any(self.team.gather(interrupt.requested or is_due or is_lost)):
                        break
        done = first + len(sizes)
        self.log[first:done, :2] = self.team.sum(results[: len(sizes)])
        self.log[first:done, 2] = torch.tensor(sizes)
        self.seconds += time.perf_counter() - started
        self.team.copy_from_leader(self.setup.module.buffers())
        return done == end, any(self.team.gather(interrupt.requested))

    def _end_epoch(self, folder: RunFolder, board: Board | None) -> None:
        setup, metrics, number = self.setup, self.metrics, len(self.metrics.epochs) + 1
        log = self.log[self.log[:, 2] > 0].double()
        loss, accuracy = _means(log)
        epoch = Epoch(epoch=number, train_loss=loss, train_seconds=self.seconds.item())
        if setup.task.kind == "classification":
            epoch.train_accuracy = accuracy
        network = self.learner.evaluation_network(metrics.steps)
        with torch.no_grad():  # the last step can leave weights that are finite but overflow
            self._require_finite(folder, network(in_layout(self.learner.batches.take([0, 0])[0])))
        if (split := setup.data.validation) is not None:
            data = setup.data.preprocessing
            scores = evaluate(network, setup.task, split, data, self.team, self.say.speaks)
            self._require_finite(folder, torch.tensor(scores.loss))
            epoch.validation_loss, epoch.validation_accuracy = scores.loss, scores.accuracy
            epoch.validation_mean_iou = scores.mean_iou
        metrics.epochs.append(epoch)
        points = self._curve_points(log, number - 1)
        metrics.loss_curve += points
        if split is None or self.recipe.keep == "last":
            metrics.kept_epoch = number
        elif self._best_epoch() is epoch:
            metrics.kept_epoch = number
            self.best = {k: t.to("cpu", copy=True) for k, t in setup.module.state_dict().items()}
        self.log.zero_()
        self.seconds.zero_()
        self.say(epoch_line(epoch, self.learner.epochs))
        if board:
            board.add(epoch, points, self.learner.per_epoch)

    def _curve_points(self, log: Tensor, epochs_before: int) -> list[tuple[float, float]]:
        count = min(len(log), _MOST_POINTS_AN_EPOCH, max(1, _CURVE_POINTS // self.learner.epochs))
        points, steps = [], 0
        for part in log.tensor_split(count):
            steps += len(part)
            done = epochs_before + steps / self.learner.per_epoch
            points.append((round(done, 6), float(f"{_means(part)[0]:.5g}")))
        return points

    def _best_epoch(self) -> Epoch:
        return max(self.metrics.epochs, key=lambda epoch: epoch.merit)

    def _is_done(self) -> bool:
        if self.metrics.steps >= self.learner.steps:
            return True
        epochs, patience = self.metrics.epochs, self.recipe.patience
        return bool(patience and epochs and len(epochs) - self._best_epoch().epoch >= patience)

    def _require_finite(self, folder: RunFolder, *tensors: Tensor) -> None:
        if all(tensor.isfinite().all() for tensor in tensors):
            return
        if not self.team.leads:
            raise SystemExit(1)
        folder.write_metrics(folder.read_metrics().model_copy(update={"status": "diverged"}))
        folder.drop_checkpoint()
        lower = min((self.recipe.lr or 0) / 10, 0.01)
        raise ArchspecError(
            f"the loss became NaN or infinite in epoch {len(self.metrics.epochs) + 1}, so training "
            f"stopped; {folder.path} keeps the last good weights",
            f"lower the learning rate (--lr {lower:.2g}), or limit gradients (--set train.clip=1)",
        )


def _means(log: Tensor) -> list[float]:
    """The loss and the accuracy over all samples of these steps."""
    return (log[:, 2] @ log[:, :2] / log[:, 2].sum()).tolist()
