"""Each way of finding a toolchain, tried on installations whose compilers are shell scripts."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(discovery NONE)
include("{ROOT}/cmake/GpuToolchains.cmake")
set(found ${{CMAKE_BINARY_DIR}}/found)
foreach(vendor CUDA HIP)
  foreach(result why_not_built toolchain root targets)
    file(APPEND ${{found}} "${{result}}_${{vendor}}=${{${{vendor}}_${{result}}}}\\n")
  endforeach()
  foreach(target IN LISTS ${{vendor}}_targets)
    set(command "${{vendor}}_command_${{target}}")
    file(APPEND ${{found}} "${{target}}=${{${{command}}}}\\n")
  endforeach()
endforeach()
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class Machine:
    """A computer with nothing installed but what a test puts there."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "path"
        self.path.mkdir()
        self.runs = 0
        (folder / "CMakeLists.txt").write_text(PROJECT)

    def cuda(self, name, version="13.0"):
        root = self.folder / name
        script(
            root / "bin/nvcc",
            f"""case "$*" in
              --version) echo "Cuda compilation tools, release {version}, V{version}.88";;
              --list-gpu-code) echo sm_75 sm_80 sm_86 sm_100 sm_90 sm_103;;
              *sm_12*) echo "Unsupported gpu architecture"; exit 1;;
            esac""",
        )
        return root

    def rocm(self, name, major=7, clang="lib/llvm/bin/clang++"):
        root = self.folder / name
        (root / "include/hip").mkdir(parents=True)
        (root / "include/hip/hip_version.h").write_text(
            f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR 1\n"
        )
        if clang:
            self.clang(root / clang)
        return root

    def clang(self, path):
        return script(
            path,
            """case "$*" in
              --version) echo "AMD clang version 20.0.0git";;
              *gfx12345*) echo "unsupported HIP gpu architecture"; exit 1;;
              *amdgcnspirv*-use-spirv-backend*) ;;
              *amdgcnspirv*) exit 1;;
            esac""",
        )

    def run(self, arguments, env):
        self.runs += 1
        self.build = self.folder / f"build{self.runs}"
        command = [shutil.which("cmake"), "-S", self.folder, "-B", self.build, "-GNinja"]
        command += [f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
        command += [f"-DCMAKE_SYSROOT={self.folder}", *arguments]
        env = {"PATH": self.path, **(env or {})}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    def configure(self, env=None, **options):
        done = self.run([f"-D{name}={value}" for name, value in options.items()], env)
        assert done.returncode == 0, done.stderr
        lines = (self.build / "found").read_text().splitlines()
        return {"printed": done.stdout, **dict(line.split("=", 1) for line in lines)}

    def refusal(self, env=None, **options):
        done = self.run([f"-D{name}={value}" for name, value in options.items()], env)
        assert done.returncode != 0
        return " ".join(done.stderr.split())


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


def test_with_no_toolchain_only_cuda_is_built(machine):
    found = machine.configure()
    assert found["why_not_built_CUDA"] == found["targets_CUDA"] == ""
    assert "NVRTC will compile" in found["printed"]
    assert "ROCM_PATH" in found["why_not_built_HIP"]
    assert "no hipconfig or hipcc on PATH" in found["printed"]


def test_both_vendors_go_into_one_build_from_their_default_locations(machine):
    cuda, rocm = machine.cuda("usr/local/cuda"), machine.rocm("opt/rocm")
    found = machine.configure()
    assert (found["root_CUDA"], found["root_HIP"]) == (str(cuda), str(rocm))
    assert found["targets_CUDA"] == "sm_80;compute_80;sm_90"
    assert found["targets_HIP"] == "gfx942;gfx90a"
    assert found["toolchain_CUDA"] == "nvcc 13.0"
    assert found["toolchain_HIP"] == "clang 20.0.0 with HIP 7.1"
    assert found["printed"].count("found through the default location") == 2


# Each way is a kind, a name and what to add to the installation's folder, from first to last.
CUDA_WAYS = [
    ("option", "CMAKE_CUDA_COMPILER", "bin/nvcc"),
    ("option", "CUDAToolkit_ROOT", ""),
    ("option", "CUDA_PATH", ""),
    ("environment's", "CUDACXX", "bin/nvcc"),
    ("environment's", "CUDA_PATH", ""),
    ("environment's", "CUDA_HOME", ""),
    ("program", "nvcc", "bin/nvcc"),
]
HIP_WAYS = [
    ("option", "CMAKE_HIP_COMPILER_ROCM_ROOT", ""),
    ("option", "HIP_PATH", ""),
    ("option", "ROCM_PATH", ""),
    ("option", "CMAKE_HIP_COMPILER", "lib/llvm/bin/clang++"),
    ("environment's", "HIP_PATH", ""),
    ("environment's", "ROCM_PATH", ""),
    ("program", "hipconfig", "bin/hipconfig"),
    ("program", "hipcc", "bin/hipcc"),
]


@pytest.mark.parametrize(
    ("vendor", "ways"),
    [
        pytest.param(vendor, ways[first:], id=f"{ways[first][0]} {ways[first][1]}")
        for vendor, ways in (("CUDA", CUDA_WAYS), ("HIP", HIP_WAYS))
        for first in range(len(ways))
    ],
)
def test_each_way_finds_its_toolchain_and_outranks_the_later_ones(machine, vendor, ways):
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    options, env = {}, {}
    for index, (kind, name, inside) in enumerate(ways):
        root = (machine.cuda if vendor == "CUDA" else machine.rocm)(f"installation {index}")
        script(root / "bin/hipconfig", f"echo '{root}'")
        machine.clang(root / "bin/hipcc")
        if kind == "program":
            (machine.path / name).symlink_to(root / inside)
        else:
            (options if kind == "option" else env)[name] = root / inside
    found = machine.configure(env, **options)
    assert found[f"root_{vendor}"] == str(machine.folder / "installation 0")
    kind, name, _ = ways[0]
    assert ("PATH" if kind == "program" else f"through the {kind} {name}") in found["printed"]


def test_a_compiler_outside_rocm_is_given_the_root(machine):
    rocm = machine.rocm("rocm", clang=None)
    assert "Set CMAKE_HIP_COMPILER" in machine.refusal(MAGICSHOT_ENABLE_HIP="ON", ROCM_PATH=rocm)
    mine, other = machine.clang(machine.path / "clang-22"), machine.clang(machine.path / "other")
    env = {"ROCM_PATH": rocm, "HIPCXX": other}
    assert f";{other};" in machine.configure(env)["gfx942"]
    command = machine.configure(env, CMAKE_HIP_COMPILER="clang-22")["gfx942"]
    assert f";{mine};" in command
    assert f";--rocm-path={rocm};" in command


def test_hip_may_be_installed_apart_from_rocm(machine):
    hip, rocm = machine.rocm("hip", clang=None), machine.rocm("rocm", clang="llvm/bin/clang++")
    command = machine.configure({"HIP_PATH": hip, "ROCM_PATH": rocm})["gfx942"]
    assert f";{rocm}/llvm/bin/clang++;" in command
    assert f";--rocm-path={rocm};--hip-path={hip};" in command


def test_hip_platform_decides_whether_hip_is_built(machine):
    machine.rocm("opt/rocm")
    nvidia = {"HIP_PLATFORM": "nvidia"}
    assert machine.configure({"HIP_PLATFORM": "amd"})["targets_HIP"]
    assert machine.configure(nvidia)["why_not_built_HIP"]
    assert "HIP_PLATFORM is 'nvidia'" in machine.refusal(nvidia, MAGICSHOT_ENABLE_HIP="ON")
    assert machine.configure(nvidia, HIP_PLATFORM="amd")["targets_HIP"]


@pytest.mark.parametrize("vendor", ["CUDA", "HIP"])
def test_on_and_off(machine, vendor):
    option = f"MAGICSHOT_ENABLE_{vendor}"
    assert f"{option} is ON, but there is no" in machine.refusal(**{option: "ON"})
    assert "ON, OFF or AUTO" in machine.refusal(**{option: "maybe"})
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    assert machine.configure(**{option: "ON"})[f"targets_{vendor}"]
    found = machine.configure(**{option: "OFF"})
    assert found[f"targets_{vendor}"] == ""
    assert f"{option} was OFF" in found[f"why_not_built_{vendor}"]


def test_a_setting_that_names_nothing_is_not_replaced_by_another_toolchain(machine):
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    env = {"CUDA_PATH": "/nowhere", "ROCM_PATH": "/nowhere"}
    found = machine.configure(env)
    assert found["targets_CUDA"] == found["targets_HIP"] == ""
    assert "environment's CUDA_PATH" in machine.refusal(env, MAGICSHOT_ENABLE_CUDA="ON")
    assert "environment's ROCM_PATH" in machine.refusal(env, MAGICSHOT_ENABLE_HIP="ON")


def test_old_toolchains_are_passed_over(machine):
    machine.cuda("usr/local/cuda", version="11.8")
    machine.rocm("opt/rocm", major=5)
    found = machine.configure()
    assert found["targets_CUDA"] == found["targets_HIP"] == ""
    assert "not nvcc 12 or later" in found["printed"]
    assert "HIP 5.1, not 6 or later" in found["printed"]


@pytest.mark.parametrize(
    ("architectures", "targets"),
    [
        ("90", "sm_90;compute_90"),
        ("80-virtual;90a-real", "compute_80;sm_90a"),
        ("all-major", "sm_75;sm_80;sm_90;sm_100;compute_100"),
        ("all", "sm_75;sm_80;sm_86;sm_90;sm_100;sm_103;compute_100"),
        ("native", "sm_89"),
    ],
)
def test_cuda_architectures_outrank_the_environment(machine, architectures, targets):
    script(machine.cuda("usr/local/cuda") / "bin/__nvcc_device_query", "echo 89,89")
    assert machine.configure({"CUDAARCHS": architectures})["targets_CUDA"] == targets
    found = machine.configure({"CUDAARCHS": "75"}, CMAKE_CUDA_ARCHITECTURES=architectures)
    assert found["targets_CUDA"] == targets


def test_each_kind_of_amd_code_object_is_an_option(machine):
    machine.rocm("opt/rocm")
    found = machine.configure(
        CMAKE_HIP_ARCHITECTURES="gfx90a:xnack-;gfx11-generic",
        MAGICSHOT_HIP_GENERIC="ON",
        MAGICSHOT_HIP_SPIRV="ON",
        MAGICSHOT_OFFLOAD_COMPRESS="ON",
        CMAKE_HIP_FLAGS="-g -DX",
    )
    assert found["targets_HIP"] == (
        "gfx90a:xnack-;gfx11-generic;gfx9-4-generic;gfx10-3-generic;gfx12-generic;amdgcnspirv"
    )
    assert "-mcode-object-version=5;-g;-DX;--offload-compress" in found["gfx90a:xnack-"]
    assert "-mcode-object-version=6" in found["gfx11-generic"]
    assert "-use-spirv-backend" in found["amdgcnspirv"]


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("CMAKE_CUDA_ARCHITECTURES", "12", "Unsupported gpu architecture"),
        ("CMAKE_CUDA_ARCHITECTURES", "sm_90", "'sm_90' is not a CUDA architecture"),
        ("CMAKE_CUDA_ARCHITECTURES", "native", "needs a visible GPU"),
        ("CMAKE_HIP_ARCHITECTURES", "gfx12345", "unsupported HIP gpu architecture"),
        ("CMAKE_HIP_ARCHITECTURES", "mi300x", "is not an AMD target"),
    ],
)
def test_a_target_that_cannot_be_built_stops_the_build(machine, option, value, words):
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    assert words in machine.refusal(**{option: value})


PRESETS = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]


@pytest.mark.parametrize("preset", [preset["name"] for preset in PRESETS if "hidden" not in preset])
def test_a_preset_builds_the_targets_that_it_describes(machine, preset):
    machine.cuda("usr/local/cuda")
    machine.rocm("opt/rocm")
    shutil.copy(ROOT / "CMakePresets.json", machine.folder)
    done = machine.run(["--preset", preset], None)
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stdout.splitlines() if "code objects: " in line]
    built = " ".join(line.split(": ")[1] for line in lines)
    assert built == next(entry["description"] for entry in PRESETS if entry["name"] == preset)
