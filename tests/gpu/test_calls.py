"""Real libraries through the wrappers: the same numbers, and kernels under the right calls."""

import json

import pytest

from gpu import machine, programs

SOLVE = programs.Compiled("", "solve.c", (*programs.SHARED, "-lcusparse", "-lcusolver", "-w"))
TORCH = programs.Script("", "torch_calls.py", "torch")


def report(folder, *options):
    return json.loads(machine.kprof("report", "--format=json", *options, folder))


def record(command, folder, calls):
    """The report, once the output and the launches are known to be as without wrappers."""
    env = programs.environment(folder)
    bare = machine.run(*command, env=env)
    assert machine.run(*command, env=env | machine.preload(folder / "plain")) == bare
    assert machine.run(*command, env=env | machine.preload(folder / "run", calls)) == bare
    plain, wrapped = report(folder / "plain"), report(folder / "run", "--by=call")
    assert wrapped["exact"]
    assert wrapped["totals"]["launches"] == plain["totals"]["launches"]
    return {call["name"]: call for call in wrapped["calls"]}


def callers(folder, text):
    """The program's own calls under which the kernels with that text in their names ran."""
    groups = report(folder / "run", "--by=call", "--filter", text)["groups"]
    return {group["key"].split("/")[0] for group in groups if group["launches"]}


@pytest.mark.parametrize("libraries", ["cusparse,cusolver,cublas", "all"])
def test_a_sparse_product_and_a_factorisation(tmp_path, libraries):
    calls = record(SOLVE.prepare(tmp_path), tmp_path, libraries)
    assert callers(tmp_path, "*") == {"cusparseSpMV", "cusolverDnDgetrf"}
    assert callers(tmp_path, "cusparse") == {"cusparseSpMV"}
    assert callers(tmp_path, "getrf") == {"cusolverDnDgetrf"}
    assert (calls["cusparseSpMV"]["count"], calls["cusparseSpMV"]["failed"]) == (1, 0)
    inner = [call for call in calls.values() if call["library"] == "cublas"]
    assert inner and all(call["count"] == 0 < call["nested"]["count"] for call in inner)


def test_an_empty_matrix_is_a_call_with_no_launches(tmp_path):
    product = record([*SOLVE.prepare(tmp_path), "empty"], tmp_path, "cusparse")["cusparseSpMV"]
    assert (product["count"], product["launches"]) == (1, 0)


def test_a_pytorch_step(tmp_path):
    calls = record(TORCH.prepare(tmp_path), tmp_path, "all")
    assert callers(tmp_path, "at::native") == {"(no call)"}
    assert callers(tmp_path, "fft") - {"(no call)"} == {"cufftXtExec"}
    assert callers(tmp_path, "grad") - {"(no call)"} == {"cudnnBackendExecute"}
    products = {"cublasLtMatmul", "cublasSgemm_v2"}
    assert products <= callers(tmp_path, "gemm") <= products | {"cudnnBackendExecute"}
    assert calls["cublasLtMatmul"]["count"] == 3
    assert calls["cudnnBackendExecute"]["count"] == 6


@pytest.mark.skipif(not machine.NSYS, reason="no nsys on PATH or in KPROF_NSYS")
def test_under_nsys(tmp_path):
    command = SOLVE.prepare(tmp_path)
    nsys = machine.nsys_profile(tmp_path / "nsys", machine.preload(tmp_path / "run", "all"))
    assert machine.run(*command) in machine.run(*nsys, *command)
    assert callers(tmp_path, "*") == {"cusparseSpMV", "cusolverDnDgetrf"}
