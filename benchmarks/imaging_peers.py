"""The peers' classical beamformers, each as a function that returns an image [z, x] of one plane wave."""

import os
from types import SimpleNamespace

import numpy as np

os.environ["KERAS_BACKEND"] = "jax"


def pymust_das(scan, x, z, tuned=False):
    """With its matrix built beforehand; `tuned` also converts that to single-precision CSR."""
    import pymust

    acquisition, rf = scan.acquisition, scan.rf[0].T.copy()
    param = pymust.utils.Param()
    param.fs, param.fc, param.c, param.fnumber = acquisition.fs, acquisition.fc, acquisition.c, 1.5
    param.pitch, param.Nelements = acquisition.probe.pitch, acquisition.probe.elements
    param.radius, param.t0 = np.inf, np.zeros((1, 1))
    delays = np.zeros((1, param.Nelements))
    matrix = pymust.dasmtx(1j * np.array(rf.shape), *np.meshgrid(x, z), delays, param)
    matrix = matrix.tocsr().astype(np.complex64) if tuned else matrix

    def run():
        iq = pymust.rf2iq(rf, acquisition.fs, acquisition.fc).astype(matrix.dtype, copy=False)
        return (matrix @ iq.ravel(order="F")).reshape(len(z), len(x), order="F")

    return run


def ultraspy_das(scan, x, z):
    from ultraspy.beamformers.das import DelayAndSum
    from ultraspy.cpu.signal import rf2iq
    from ultraspy.scan import GridScan

    acquisition, rf = scan.acquisition, scan.rf
    flat = np.zeros((1, acquisition.channels))
    elements = np.array([acquisition.probe.x + flat, flat, flat])
    das, grid = DelayAndSum(is_iq=True, on_gpu=False), GridScan(x, z, on_gpu=False)
    setup = {
        "emitted_probe": elements,
        "received_probe": elements,
        "emitted_thetas": flat,
        "received_thetas": flat,
        "delays": flat,
        "transmissions_idx": [0],
        "sound_speed": acquisition.c,
        "sampling_freq": acquisition.fs,
        "central_freq": acquisition.fc,
        "f_number": 1.5,
    }
    for name, value in setup.items():
        das.update_setup(name, value)
    return lambda: das.beamform(rf2iq(rf, acquisition.fc, acquisition.fs, 0.0).astype(np.complex64), grid).T


def zea_mvdr(channels, subarray, loading):
    """Compiled, and given channels [z, x, element] that are already focused. Averages over five rows."""
    import jax
    from zea.ops import MinimumVariance

    rows, columns, elements = channels.shape
    operation = MinimumVariance(subarray_size=subarray, diagonal_loading=loading, axial_averaging=2)
    compiled = jax.jit(lambda data: operation.process_image(data, axial_stride=columns))
    data = jax.numpy.stack([channels.real, channels.imag], axis=-1).reshape(1, -1, elements, 2)
    return lambda: (np.asarray(compiled(data)) @ [1, 1j]).reshape(rows, columns)


def _ustb(process, channels, x, z):
    from ustb.beamformed_data import BeamformedData
    from ustb.enums import Dimension

    grid = SimpleNamespace(x_axis=x, z_axis=z, x=np.tile(x, len(z)), z=np.repeat(z, len(x)))
    process.input = BeamformedData(grid, channels.reshape(-1, channels.shape[-1], 1, 1))
    process.dimension = Dimension.receive
    return lambda: process.go().data.reshape(len(z), len(x))


def ustb_gcf(channels, x, z):
    """Given channels that are already focused."""
    from ustb.postprocess.generalized_coherence_factor import GeneralizedCoherenceFactor

    process = GeneralizedCoherenceFactor()
    process.M0 = 3
    return _ustb(process, channels, x, z)


def ustb_fdmas(channels, x, z, acquisition):
    """Given channels that are already focused."""
    from ustb.postprocess.delay_multiply_and_sum import DelayMultiplyAndSum

    process = DelayMultiplyAndSum()
    process.channel_data = SimpleNamespace(sound_speed=acquisition.c)
    process.filter_freqs = acquisition.fc * np.array([1.0, 1.25, 2.75, 3.0])
    return _ustb(process, channels, x, z)
