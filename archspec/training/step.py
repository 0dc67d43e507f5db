"""One training step, run as written or replayed from a CUDA graph."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from archspec.data import Batch, Batches
from archspec.runtime.rewrites import Forward
from archspec.training.devices import in_layout
from archspec.training.optimizer import Optimizer
from archspec.training.task import Task
from archspec.training.team import Team

Work = Callable[[], Tensor]
Capture = Callable[[Work], Work]
_WARM_UP_STEPS = 3  # libraries choose kernels and allocate on first use


class EagerStep:
    """Learns from a batch; returns this process's share of its mean loss and of its accuracy."""

    def __init__(
        self,
        forward: Forward,
        task: Task,
        batches: Batches,
        optimizer: Optimizer,
        team: Team,
        bfloat16: bool,
    ) -> None:
        self.forward = _in_bfloat16(forward, team.device) if bfloat16 else forward
        self.task, self.batches, self.optimizer, self.team = task, batches, optimizer, team

    def __call__(self, batch: Batch) -> Tensor:
        count = len(batch.inputs)
        inputs, targets = self.batches.prepare(batch) if count else self.batches.take([0])
        assert targets is not None
        if self.team.size > 1 and count < 2:
            # Every member must take part in every step, and batch norm needs two samples.
            inputs, targets = torch.cat([inputs, inputs]), torch.cat([targets, targets])
        outputs = self.forward(in_layout(inputs))
        loss = self.task.mean_loss(outputs, targets)
        share = count / batch.total
        self.optimizer.clear_gradients()
        (loss if self.team.size == 1 else loss * (share * self.team.size)).backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        result = torch.stack([loss.detach(), self.task.accuracy(outputs.detach(), targets)])
        return result if self.team.size == 1 else result * share


def _in_bfloat16(forward: Forward, device: torch.device) -> Forward:
    def mixed(inputs: Tensor) -> Tensor:
        # A cached cast would be made once, outside a CUDA graph, and then go stale.
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            return forward(inputs).float()

    return mixed


class GraphedStep:
    """Records a step for each batch size on first sight, and from then on replays it.

    `state` is every tensor that a step changes. Where recording fails, steps run as written.
    """

    def __init__(
        self,
        step: Callable[[Batch], Tensor],
        state: Sequence[Tensor],
        capture: Capture,
        note: Callable[[str], None],
    ) -> None:
        self.step, self.state, self.capture, self.note = step, state, capture, note
        self.recordings: dict[int, tuple[Batch, Work]] = {}
        self.failed = False

    def __call__(self, batch: Batch) -> Tensor:
        size = len(batch.inputs)
        if size not in self.recordings and not self.failed:
            self._record(batch)
        if self.failed:
            return self.step(batch)
        fixed, replay = self.recordings[size]
        for slot, value in zip(_payload(fixed), _payload(batch), strict=True):
            if slot is not None and value is not None:
                slot.copy_(value, non_blocking=True)
        return replay()

    def _record(self, batch: Batch) -> None:
        inputs, targets, noise = (t if t is None else t.clone() for t in _payload(batch))
        assert inputs is not None
        fixed = batch._replace(inputs=inputs, targets=targets, noise=noise)
        try:
            with _leaving_no_trace(self.state):
                self.recordings[len(inputs)] = fixed, self.capture(lambda: self.step(fixed))
        except RuntimeError as error:
            self.failed = True
            self.recordings.clear()
            reason = str(error).partition("\n")[0]
            self.note(f"training without a CUDA graph, which could not be recorded: {reason}")


def _payload(batch: Batch) -> tuple[Tensor | None, ...]:
    return batch.inputs, batch.targets, batch.noise


@contextmanager
def _leaving_no_trace(state: Sequence[Tensor]) -> Iterator[None]:
    saved = [tensor.detach().to("cpu", copy=True) for tensor in state]
    devices = {tensor.device for tensor in state if tensor.is_cuda}
    try:
        with torch.random.fork_rng(devices):
            yield
    finally:
        for tensor, before in zip(state, saved, strict=True):
            tensor.detach().copy_(before)


class CudaCapture:
    """Records work as CUDA graphs. They never run at once, so they share one pool of memory."""

    def __init__(self) -> None:
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self, work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        # The outer context restores the current stream even where a capture fails.
        with torch.cuda.stream(self.stream):
            try:
                for _ in range(_WARM_UP_STEPS):
                    work()
                # Streaming workers' threads may call CUDA meanwhile.
                with torch.cuda.graph(graph, self.pool, self.stream, "thread_local"):
                    result = work()
            except RuntimeError:
                # A broken capture can leave the generator marked as capturing, so that dropout
                # would fail in the eager steps too. A clone of its state has no such mark.
                generator = torch.cuda.default_generators[torch.cuda.current_device()]
                generator.graphsafe_set_state(generator.clone_state())
                raise
            finally:
                torch.cuda.synchronize()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay
