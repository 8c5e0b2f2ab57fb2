"""Training steps that use only PyTorch's own kernels, which go through the shared runtime.

cuBLAS and cuDNN link the runtime statically, and nsys ties no such launch to a range.
"""

import torch

weights = torch.randn(64, 256, device="cuda", requires_grad=True)
for _ in range(5):
    hidden = torch.nn.functional.layer_norm(weights * torch.rand_like(weights), (256,))
    loss = hidden.relu().softmax(1).square().mean()
    loss.backward()
    with torch.no_grad():
        weights -= 0.1 * weights.grad
assert loss.isfinite().item()
