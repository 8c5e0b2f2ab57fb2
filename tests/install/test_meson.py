"""What only `meson setup` and `meson install` have to do."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from installs import ROOT, call


def pkg_config(tree, option):
    return shlex.split(
        call("pkg-config", option, "kprof", PKG_CONFIG_PATH=tree.prefix / "lib/pkgconfig")
    )


def test_pkg_config_leads_into_the_moved_tree(lab, installed):
    tree = installed("meson")
    source = "#include <kprof.h>\nint main(void) { return kprof_launch_count() == 0 ? 0 : 3; }\n"
    (lab.folder / "app.c").write_text(source)
    flags = [*pkg_config(tree, "--cflags"), *pkg_config(tree, "--libs")]
    call("cc", "app.c", "-o", "app", *flags, cwd=lab.folder)
    lab.bare("./app", status=3)
    lab.bare(tree.command, "run", "./app")
    places = {"prefix": tree.prefix, "preload": tree.preload, "pythondir": tree.packages}
    for name, place in places.items():
        assert Path(" ".join(pkg_config(tree, f"--variable={name}"))).resolve() == place


def failed_setup(folder, *options, **variables):
    command = ["meson", "setup", *options, folder / "build", ROOT]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode != 0
    return done.stdout.partition("ERROR:")[2]


def test_one_message_names_every_missing_library(tmp_path):
    message = failed_setup(tmp_path, PKG_CONFIG_LIBDIR=str(tmp_path), PKG_CONFIG_PATH="")
    (apt,) = re.findall(r"sudo apt-get install (.*)", message)
    (dnf,) = re.findall(r"sudo dnf install (.*)", message)
    files = [file for room in ("hooks", "src", "tools") for file in ROOT.glob(f"{room}/**/*.build")]
    asked = {
        name for file in files for name in re.findall(r"\bdependency\('(.+?)'", file.read_text())
    }
    owned = call("dpkg-query", "--listfiles", *apt.split())
    assert set(re.findall(r"/pkgconfig/(.*)\.pc", owned)) >= asked - {"threads"}
    assert len(dnf.split()) == len(apt.split())
    assert "libiberty-dev" not in apt


def test_a_folder_that_is_no_toolkit_is_named(tmp_path):
    assert f"{tmp_path}: no include/cuda.h" in failed_setup(tmp_path, f"-Dtoolkit={tmp_path}")


def test_another_toolkits_library_header_is_passed_over(tmp_path):
    real = Path(subprocess.check_output([ROOT / "scripts/find-cuda"], text=True).strip(), "include")
    include, foreign = tmp_path / "toolkit/include", tmp_path / "foreign"
    include.mkdir(parents=True)
    foreign.mkdir()
    for header in real.iterdir():
        if not header.name.startswith(("cublas", "cusolver", "cudnn")):
            (include / header.name).symlink_to(header)
    for name in ("cublas_v2.h", "cublasLt.h", "cusolverDn.h", "cudnn.h"):
        (foreign / name).write_text("#error from another toolkit\n")
    command = ["meson", "setup", f"-Dtoolkit={include.parent}", tmp_path / "build", ROOT]
    subprocess.run(command, env=os.environ | {"C_INCLUDE_PATH": str(foreign)}, check=True)
    rules = (tmp_path / "build/build.ninja").read_text()
    assert "libkprof-driver.so" in rules
    assert not re.search("libkprof-(cublas|cusolver|cudnn)", rules)
