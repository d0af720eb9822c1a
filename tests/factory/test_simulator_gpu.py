"""The simulator's tensor path against its kernels and the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest

import pretend_gpu
from beamfactory import fieldii as f2
from beamfactory.simulation import Scatterers, beam_pattern, point_responses, simulate_scan, tensor_response
from beamfactory.simulation.tensor_engine import TensorEngine
from beamzoo import Transmit
from beamzoo.devices import gpu_count
from beamzoo.errors import InputError
from reference_simulator import reference_rf, relative_error
from simulated_scanners import CASES, L74, box, line, sample_times, scanner

# On the same tiles the two paths differ only in rounding, and in the kernels' short series for a sine.
ROUNDING = 1e-3


@pytest.fixture
def same_tiles(monkeypatch):
    """The processor's tiles, each worked in several pieces."""
    monkeypatch.setattr(TensorEngine, "tile_scale", lambda *_: 1)
    monkeypatch.setattr(tensor_response, "VALUES_AT_ONCE", 2**19)


def assert_agree(compute, gpu):
    ours, kernels = compute(gpu), compute("cpu")
    assert (type(ours), ours.shape, ours.dtype) == (np.ndarray, kernels.shape, kernels.dtype)
    assert 0 < np.linalg.norm(ours - kernels) < ROUNDING * np.linalg.norm(kernels)


@pytest.mark.usefixtures("same_tiles")
@pytest.mark.parametrize("name", CASES)
def test_every_function_agrees_with_the_kernels(name, gpu):
    model, low, high, microseconds = CASES[name]
    acquisition = replace(model.acquisition, t0=np.array([2 * low[2] * 1e-3 / 1540]))
    # The record cuts echoes short at both ends.
    model, samples = replace(model, acquisition=acquisition), int(microseconds * 0.4e-6 * acquisition.fs)
    first, crowd = replace(model, acquisition=acquisition.select([0])), box(700, low, high)
    times = sample_times(first.acquisition, samples)

    assert_agree(lambda device: simulate_scan(model, crowd, samples, device).rf, gpu)
    assert_agree(lambda device: point_responses(first, crowd.positions[:21], times, device), gpu)
    assert_agree(lambda device: beam_pattern(model, crowd.positions[:21], device=device), gpu)


@pytest.mark.usefixtures("same_tiles")
def test_responses_are_summed_over_transmits_and_skip_dead_elements(gpu):
    waves = [Transmit(angle) for angle in (-0.2, 0.0, 0.2)]
    model = scanner(L74.model_copy(update={"elements": 33}), waves, t0=41e-6, dead_elements=(4,))
    positions, times = box(301, (-9, 0, 30), (9, 0, 34)).positions, sample_times(model.acquisition, 20)
    assert_agree(lambda device: point_responses(model, positions, times, device), gpu)


def test_a_large_tile_matches_the_reference_and_the_host_waits_once(gpu):
    model = scanner(L74, [line(L74, 31, 0.04, 33)], t0=46e-6)
    crowd = box(6000, (-12, -2, 37), (0, 2, 43))
    few = Scatterers(crowd.positions[:3], np.ones(3))
    dense = Scatterers(crowd.positions, np.where(np.arange(len(crowd)) < 3, 1, 1e-9))
    exact = reference_rf(model, few, sample_times(model.acquisition, 300), 18e-6, nodes=(4, 30))

    rf = simulate_scan(model, dense, 300).rf

    assert relative_error(rf, exact) < 1.5 * model.tolerance
    if gpu == pretend_gpu.NAME:
        assert (pretend_gpu.traffic["syncs"], pretend_gpu.traffic["down"]) == (1, rf.nbytes)


def test_no_scatterers_give_silence(gpu):
    model, nothing = scanner(), Scatterers(np.zeros((0, 3)), [])
    assert not simulate_scan(model, nothing, 10, gpu).rf.any()
    times = sample_times(model.acquisition, 5)
    assert point_responses(model, nothing.positions, times, gpu).shape == (0, 128, 5)


@pytest.mark.usefixtures("same_tiles")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", ["calc_scat", "calc_scat_multi", "calc_scat_all", "calc_hhp"])
def test_field_ii_calculations_agree_with_the_kernels(name, dynamic, gpu):
    crowd = box(400, (-1, -1, 29), (1, 1, 31))

    def calculate(device):
        f2.field_init(0, device=device)
        send, listen = (f2.xdc_linear_array(n, 0.2e-3, 5e-3, 0.02e-3, 1, 4, [0, 0, 0.03]) for n in (26, 30))
        for aperture in (send, listen):
            f2.xdc_impulse(aperture, np.sin(2 * np.pi * np.arange(51) / 25) * np.hanning(51))
        f2.xdc_apodization(listen, 0, np.arange(30) > 2)
        if dynamic:
            f2.xdc_dynamic_focus(listen, 0, 0, 0)
        amplitudes = () if name == "calc_hhp" else (crowd.amplitudes,)
        data, _ = getattr(f2, name)(send, listen, crowd.positions, *amplitudes)
        f2.field_end()
        return data

    assert_agree(calculate, gpu)


@pytest.mark.skipif(gpu_count() > 0, reason="needs a machine without a GPU")
def test_a_gpu_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no GPU"):
        simulate_scan(scanner(), box(1, (0, 0, 9), (1, 1, 10)), 10, device="cuda")
    with pytest.raises(InputError, match="no GPU"):
        f2.field_init(device="cuda")
