"""The manual is true: its blocks run, its links lead somewhere, and its reference is current."""

import functools
import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path
from typing import NamedTuple

import pytest

from validation import options
from validation.cases import all_cases
from validation.runs import Run, Settings, perform

ROOT = Path(__file__).resolve().parents[1]
UNDINE = Path(os.environ.get("UNDINE", ROOT / "build/bin/undine"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"(?:<!-- (.*) -->\n)?^( *)(```|~~~)(.*)\n((?s:.*?))^ *\3$", re.MULTILINE)

EMITTER = """
[[emitter]]
name = "tap"
mode = "inflow"
velocity = [0, 0, -0.1]
box = { min = [0, 0, 0.5], max = [0.5, 0.5, 1] }
"""
SHOT = "[time]\nframes = 15\n\n[domain]\nresolution = 6\n" + EMITTER
TETRAHEDRON = "v 0 0 0\nv .3 0 0\nv 0 .3 0\nv 0 0 .3\nvt 0 0\n" + "".join(
    f"f {a}/1 {b}/1 {c}/1\n" for a, b, c in ("132", "124", "143", "234")
)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    source: str
    """What a comment above it names."""
    text: str


def blocks_of(page):
    text = read(page)
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start(3)) + 1
        yield Block(page.name, line, found[4], found[1] or "", textwrap.dedent(found[5]))


def read(path):
    return (ROOT / path).read_text("utf-8")


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    path.chmod(mode)


def call(*words, status=0, **more):
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=False, **more)
    assert done.returncode == status, done.stdout + done.stderr
    return done


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


# ---- What does not run


def dev(words):
    """The script reads its arguments, and stops where it would act on them."""
    script, found = re.subn(r'(?m)^("run_\$action").*$', r"declare -F \1", read("dev"))
    assert found == 1
    call("bash", "-c", script.replace("${BASH_SOURCE[0]}", "dev"), "dev", *words, cwd=ROOT)
    if words[0] == "validate":
        options.parse([*words[1:], "--undine", str(UNDINE)], all_cases() | cases_in_the_manual())


def cmake(words, kind="configure"):
    kind = "build" if "--build" in words else kind
    presets = json.loads(read("CMakePresets.json"))[f"{kind}Presets"]
    if "--preset" in words:
        assert words[words.index("--preset") + 1] in [preset["name"] for preset in presets]
    for name in re.findall(r"-D(UNDINE\w+)", " ".join(words)):
        assert f"option({name} " in read("CMakeLists.txt")


def apt(words):
    assert words[:2] == ["apt-get", "install"]
    assert set(words[2:]) <= set(re.search(r"build_needs=\((.*?)\)", read("dev"), re.S)[1].split())


def pip(words):
    name = re.search(r'(?m)^name = "(.*)"', read("pyproject.toml"))[1]
    assert words in (["install", f"{name}-*.whl"], ["install", "git+URL"])


def pytest_(words):
    file, _, keyword = words
    assert re.search(rf"def test_\w*{keyword}", read(file))


def catch2(_words):
    assert "undine_test_program(test_solver" in read("tests/CMakeLists.txt")


def host(_words):
    assert "add_executable(host " in read("docs/embedding.md")


# Every program of a shell block that does not run, and what checks its arguments instead.
STAND_INS = {
    # These would build the project or start the tests again; ./dev gpu-check also needs a GPU.
    "./dev": dev,
    "cmake": cmake,
    "ctest": functools.partial(cmake, kind="test"),
    "build/bin/test_solver": catch2,
    "build/venv/bin/pytest": pytest_,
    # These would install packages, or need what was installed. tests/packaging does the like.
    "sudo": apt,
    "pip": pip,
    "host/build/host": host,
}

# A farm's commands do run, as one of its tasks.
FARM = """
SLURM_ARRAY_TASK_ID=15 SLURM_CPUS_PER_TASK=1
parallel() {
    local words=("$@") count=0
    while [[ ${words[count]} != ::: ]]; do count=$((count + 1)); done
    words=("${words[@]:0:count}")
    "${words[@]//'{}'/${!#}}"
}
"""

# The command itself, but the project's own scenes are coarse or short.
COMMAND = f"""#!/bin/sh
case "$1 $2" in
"run apps/scenes/"*) set -- "$@" --set domain.resolution=8 --set time.frames=15 ;;
"run build/validation/"*) set -- "$@" --set time.fps=200 ;;
esac
exec {shlex.quote(str(UNDINE))} "$@"
"""


# ---- Blocks


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    """What the manual's reader is taken to have: a scene, its cache, and some meshes."""
    folder = tmp_path_factory.mktemp("baked")
    write(folder / "shot.toml", SHOT)
    call(UNDINE, "run", "shot.toml", "--out", "cache", "--backend", "cpu", cwd=folder)
    scene = json.dumps(json.loads(read(folder / "cache/cache.json"))["scene"])
    write(folder / "final_job/scene.json", scene)
    for name in ("spoon.obj", "paddle.obj", "props/cup.obj"):
        write(folder / name, TETRAHEDRON)
    write(
        folder / "swimmer/body.0000.ply",
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
        "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
        "0 0 0\n1 0 0\n0 1 1\n3 0 1 2\n",
    )
    (folder / "props/cup_roughness.png").write_bytes(grey_pixel())
    pipe = Run(all_cases()["pipe_poiseuille"], 16)
    scene = json.dumps(pipe.scene(Settings(UNDINE, folder)))
    write(folder / f"build/validation/scenes/{pipe.stem}.json", scene)
    return folder


def grey_pixel():
    header = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(b"\0\x80"), b"IEND")
    )


@pytest.fixture
def folder(baked, tmp_path):
    return shutil.copytree(baked, tmp_path / "reader")


def check_shell(block, folder):
    """Nothing else is on the PATH, so a program that is neither run nor listed is not found."""
    programs, log = folder / "programs", folder / "stand_ins.log"
    for place in (programs, folder / "build/bin"):
        write(place / "undine", COMMAND, 0o755)
    (programs / "python3").symlink_to(sys.executable)
    for name in STAND_INS:
        script = f'#!/bin/sh\n{{ printf "%s\\t" {name} "$@"; echo; }} >>"$LOG"\n'
        write((folder if "/" in name else programs) / name, script, 0o755)
    (folder / "apps").symlink_to(ROOT / "apps")
    (folder / "docs").mkdir()
    if re.search(r"undine run apps/\S+ --out cache", block.text):
        shutil.rmtree(folder / "cache")
    log.touch()
    # With -e alone, a failure before && would pass.
    script = FARM + block.text.replace("&&", "|| exit;")
    shell = (shutil.which("bash"), "-euo", "pipefail", "-c", script)
    call(*shell, cwd=folder, env={"PATH": programs, "LOG": log})
    for line in read(log).splitlines():
        name, *words = line.split("\t")[:-1]
        STAND_INS[name](words)


def check_scene(block, folder):
    write(folder / "snippet.toml", block.text + EMITTER)
    call(UNDINE, "check", "snippet.toml", cwd=folder)


def check_json(block, folder):
    path = folder / "final_job/snippet.json"
    write(path, block.text)
    if "task" not in json.loads(block.text):
        call(UNDINE, "check", path)
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([UNDINE.with_name("undine-driver"), path], **pipes) as driver:
        last = json.loads(driver.stdout.readlines()[-1])
    assert last.get("outcome") == "finished", last


def cases_of(block):
    names = {}
    exec(block.text, names)
    return {case.name: case for case in names["CASES"]}


def cases_in_the_manual():
    own = [b for b in BLOCKS if (b.page, b.language) == ("validation.md", "python")]
    return {name: case for block in own for name, case in cases_of(block).items()}


def check_python(block, folder):
    if block.page == "python.md":  # It needs the module, whose own tests run it.
        assert '"docs/python.md"' in read("tests/python/test_module_bakes.py")
        return
    for case in cases_of(block).values():
        result = perform(Run(case, case.cells[0]), Settings(UNDINE, folder))
        assert not result.faults
        for name, error in result.measurement.errors.items():
            assert error <= case.limit(name, case.cells[0])


def check_cpp(block, _folder):
    """The whole of an example, or what lies between two lines `// [part]`."""
    file, _, part = block.source.partition(" ")
    assert file.startswith("apps/examples/")
    code = read(file)
    assert block.text == (
        textwrap.dedent(re.split(rf" *// \[{part}\]\n", code)[1]) if part else code
    )


def check_cmake(block, _folder):
    """Its lines are those of a project that the tests build, in order, but for these names."""
    assert block.source.startswith(("apps/examples/", "tests/packaging/"))
    code = read(block.source)
    names = {"undine_examples": "host", "${name}": "host", "${source}": "host.cpp"}
    for theirs, ours in (names | {"{url} GIT_TAG main": "URL GIT_TAG COMMIT"}).items():
        code = code.replace(theirs, ours)
    rest = (line.strip() for line in code.splitlines())
    for line in block.text.splitlines():
        assert line.partition("#")[0].strip() in rest, line


def misspell_a_key(folder):
    write(folder / "tank.toml", "version = 1\n\n[time]\nframs = 48\n")
    return ["check", "tank.toml"]


def cut_a_mesh_short(folder):
    (folder / "props/cup.stl").write_bytes(bytes(80) + struct.pack("<I", 704) + bytes(50 * 398))
    write(folder / "shot.toml", SHOT + '[[collider]]\nmesh = "props/cup.stl"\n')
    return ["check", "shot.toml"]


def change_a_baked_scene(folder):
    write(folder / "shot.toml", SHOT + '[[collider]]\nmesh = "paddle.obj"\n')
    bake = ["run", "shot.toml", "--out", "cache", "--backend", "cpu"]
    call(UNDINE, *bake, "--overwrite", cwd=folder)
    write(folder / "paddle.obj", TETRAHEDRON.replace(".3", ".4"))
    return [*bake, "--resume", "--set", "liquid.density=900"]


def check_message(block, folder):
    mistakes = {
        "scenes.md": misspell_a_key,
        "mesh-files.md": cut_a_mesh_short,
        "resume.md": change_a_baked_scene,
    }
    assert call(UNDINE, *mistakes[block.page](folder), cwd=folder, status=2).stderr == block.text


CHECKS = {
    "sh": check_shell,
    "toml": check_scene,
    "json": check_json,
    "python": check_python,
    "cpp": check_cpp,
    "cmake": check_cmake,
    "text": check_message,
}


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: f"{block.page}:{block.line}")
def test_a_block_holds(block, folder):
    CHECKS[block.language](block, folder)


def test_every_fence_is_of_a_block():
    assert sum(len(re.findall("```|~~~", read(page))) for page in PAGES) == 2 * len(BLOCKS)


@pytest.mark.parametrize(
    ("language", "source", "text"),
    [
        ("sh", "", "make all"),
        ("sh", "", "undine mesh cache --fast && undine --version"),
        ("sh", "", "./dev test --fast"),
        ("sh", "", "cmake -DUNDINE_FAST=ON"),
        ("toml", "", "[liquid]\nfast = true"),
        ("json", "", '{"version": 1, "task": "hurry"}'),
        ("cpp", "", "int main() {}"),
        ("cmake", "apps/examples/CMakeLists.txt", "find_package(undine COMPONENTS fast)"),
    ],
)
def test_a_false_block_is_caught(language, source, text, folder):
    with pytest.raises(AssertionError):
        CHECKS[language](Block("new.md", 1, language, source, text), folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", re.findall(r"(?m)^\./dev validate (\w.*)", read("docs/validation.md"))
)
def test_the_cases_that_the_manual_names_end_as_it_says(words, tmp_path, monkeypatch):
    from validation import __main__ as suite  # Matplotlib is slow to load.

    monkeypatch.setattr(suite, "all_cases", lambda: all_cases() | cases_in_the_manual())
    places = ["--undine", str(UNDINE), "--out", str(tmp_path)]
    assert suite.main([*shlex.split(words, comments=True), *places]) == words.endswith("# status 1")


# ---- Prose


@functools.cache
def schema():
    return call(UNDINE, "schema").stdout


def test_the_reference_is_current():
    made = call(sys.executable, ROOT / "apps/scene_reference.py", input=schema()).stdout
    assert read("docs/reference.md") == made, "remake it with the command at its top"
    for key in json.loads(schema())["keys"]:
        assert key["meaning"] in made, key["key"]


def test_troubleshooting_quotes_real_keys_codes_and_messages():
    page = read("docs/troubleshooting.md")
    patterns = ("include/**/*.hpp", "apps/undine/*.cpp", "python/blender/**/*.py")
    code = "".join(read(file) for pattern in patterns for file in ROOT.glob(pattern))
    code = re.sub(r'"\s*\n\s*"', "", code)
    keys = {key["key"] for key in json.loads(schema())["keys"]}
    names = set(re.findall(r"`([a-z_.]+)`", page)) - {"libundine_openvdb.so"}
    messages = re.findall("“(.*?)”", page)
    assert names and messages
    assert [name for name in names - keys if f'"{name}"' not in code] == []
    assert [message for message in messages if message not in code] == []


@functools.cache
def prose(page):
    return FENCE.sub("", read(page))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r'(?:\]\(|(?:src|href)=")([^)"\s]+)', prose(page)):
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}
