"""The stand-in for a GPU must catch what a GPU would."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from beamzoo.devices import choose_device


@pytest.fixture(params=[nullcontext, torch.inference_mode])
def mode(request):
    with request.param():
        yield


@pytest.mark.usefixtures("mode")
def test_it_refuses_what_a_gpu_refuses(gpu):
    there, here = torch.arange(4.0, device=gpu), torch.ones(4)
    for mistake in (
        lambda: there + here,
        lambda: here.add_(there),
        lambda: torch.cat([there, here]),
        lambda: here[there.long()],
        lambda: there.gather(0, here.long()),
        lambda: torch.nn.Linear(4, 1)(there),
    ):
        with pytest.raises(RuntimeError, match="device"):
            mistake()
    for mistake in (there.numpy, lambda: np.asarray(there), lambda: np.ones(4) * there):
        with pytest.raises(TypeError):
            mistake()


@pytest.mark.usefixtures("mode")
def test_it_allows_what_a_gpu_allows(gpu):
    there = torch.as_tensor(np.arange(4.0), device=choose_device(gpu))
    assert there.device.type == choose_device("auto") == gpu
    assert (there * torch.tensor(2.0))[torch.tensor([3, 1])].tolist() == [6, 2]
    there[1:3] += torch.ones(2).to(gpu)
    assert there.cpu().numpy().tolist() == [0, 2, 3, 3]
    turned = torch.complex(there, there).conj()
    assert turned.imag.sum().item() == -8
    assert (turned * 1j).cpu().numpy().tolist() == [0, 2 + 2j, 3 + 3j, 3 + 3j]
    assert torch.fft.ifft(torch.fft.fft(turned)).imag.cpu().numpy() == pytest.approx([0, -2, -3, -3])
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: torch.zeros(2, device=gpu)).result().device.type == gpu


def test_a_network_moves_to_it(gpu):
    network = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.BatchNorm2d(2)).eval()
    picture = torch.linspace(0, 1, 25).reshape(1, 1, 5, 5)
    with torch.no_grad():
        expected = network(picture)
    network.to(gpu)
    with torch.inference_mode():
        torch.testing.assert_close(network(picture.to(gpu)).cpu(), expected, atol=1e-3, rtol=0)
