"""A model as an FMI 2.0 co-simulation FMU, built from its C export."""

import hashlib
import io
import logging
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from islands.core.errors import IslandsError
from islands.core.records import Record
from islands.export.code import as_c
from islands.export.filling import filled
from islands.families.model import Model

_HOST = {"darwin": "darwin64/{}.dylib", "win32": "win64/{}.dll"}.get(sys.platform, "linux64/{}.so")
# Each library, with the compilers that can build it. A colleague's Simulink is often on Windows.
_COMPILERS = {"win64/{}.dll": ("x86_64-w64-mingw32-gcc",)} | {_HOST: ("cc", "gcc", "clang")}
_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-fvisibility=hidden")
_NOT_IN_XML = re.compile("[^\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

_log = logging.getLogger(__name__)


def as_fmu(model: Model[Any], name: str = "model", start: Record | None = None) -> bytes:
    """The bytes of an FMI 2.0 co-simulation FMU that needs no Python. `name` and `start` are as for `as_c`.

    It holds the C source, and a library for each platform that a compiler on this machine can build for.
    """
    stepping = as_c(model, name, start)
    guid = str(uuid.UUID(bytes=hashlib.sha256((stepping + ascii(model.signal_names)).encode()).digest()[:16]))
    direct = [_read_at_once(model, output) for output in model.outputs]
    source = stepping + filled("fmu.c.jinja", model, name=name, guid=guid, direct=direct)
    files = {"modelDescription.xml": _description(model, name, guid, direct), f"sources/{name}.c": source.encode()}
    if not (libraries := dict(_libraries(source, name))):
        _log.warning("there is no C compiler, so the FMU holds only source code; install gcc, or compile it on import")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in (files | libraries).items():
            entry = zipfile.ZipInfo(path)  # without a date, so that equal models give equal bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _read_at_once(model: Model[Any], output: str) -> list[int]:
    """The places of the inputs whose present samples reach an output."""
    reached = {output}
    for equation in reversed(model.equations):
        if equation.output in reached:
            reached |= {sample.signal for sample in equation.reads if not sample.lag}
    return [place for place, name in enumerate(model.inputs) if name in reached]


def _description(model: Model[Any], name: str, guid: str, direct: list[list[int]]) -> bytes:
    root = Element("fmiModelDescription", fmiVersion="2.0", modelName=name, guid=guid, generationTool="islands")
    abilities = (
        "canHandleVariableCommunicationStepSize",
        "canNotUseMemoryManagementFunctions",
        "canGetAndSetFMUstate",
        "canSerializeFMUstate",
    )
    stepping = SubElement(root, "CoSimulation", dict.fromkeys(abilities, "true"), modelIdentifier=name)
    SubElement(SubElement(stepping, "SourceFiles"), "File", name=f"{name}.c")
    step = float(model.sample_time or 1.0)
    SubElement(root, "DefaultExperiment", startTime="0.0", stopTime=repr(1000 * step), stepSize=repr(step))
    variables, taken = SubElement(root, "ModelVariables"), set[str]()
    for place, signal in enumerate(model.signal_names):
        label = _NOT_IN_XML.sub(" ", signal)
        while label in taken:
            label += "_"
        taken.add(label)
        causality = "input" if signal in model.inputs else "output"
        variable = SubElement(variables, "ScalarVariable", name=label, valueReference=str(place), causality=causality)
        SubElement(variable, "Real", {"start": repr(float(model.middles[place]))} if causality == "input" else {})
    structure = SubElement(root, "ModelStructure")
    outputs, unknowns = SubElement(structure, "Outputs"), SubElement(structure, "InitialUnknowns")
    for index, places in enumerate(direct, len(model.inputs) + 1):
        SubElement(outputs, "Unknown", index=str(index), dependencies=" ".join(str(place + 1) for place in places))
        SubElement(unknowns, "Unknown", index=str(index))
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))


def _libraries(source: str, name: str) -> Iterator[tuple[str, bytes]]:
    for pattern, compilers in _COMPILERS.items():
        if compiler := next(filter(None, map(shutil.which, compilers)), None):
            with tempfile.TemporaryDirectory() as folder:
                library = Path(folder, Path(pattern.format(name)).name)
                Path(folder, "model.c").write_text(source)
                command = [compiler, *_FLAGS, "model.c", "-o", library.name, "-lm"]
                if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
                    raise IslandsError(f"{compiler} could not build the FMU: {' '.join(done.stderr.split())[:300]}")
                yield f"binaries/{pattern.format(name)}", library.read_bytes()
