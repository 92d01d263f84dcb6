"""Optimiser and precision settings shared by the training scripts."""

import torch
from torch import Tensor

HAS_BFLOAT16 = torch.cuda.is_available() or torch.cpu.get_capabilities().get("avx512_bf16", False)
"""Without hardware support, bfloat16 is many times slower than float32."""

_WEIGHT_DECAY = 0.03


class Muon(torch.optim.Optimizer):
    """Momentum optimiser that orthogonalises each filter bank's update (Jordan et al. 2024)."""

    def __init__(self, parameters: list[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, {"lr": learning_rate})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 0.07)
            update = weights.grad.lerp(momentum, 0.93).flatten(1)
            update = update / (update.norm() + 1e-7)
            update = update.bfloat16() if HAS_BFLOAT16 else update
            for _ in range(5):  # The Newton-Schulz iteration, with the authors' coefficients.
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weights.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            weights.sub_(update.view(weights.shape), alpha=group["lr"])
