"""The results of `mossfw test` as JUnit XML, which CI services show."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mossfw.evaluation.suites import Result

# XML 1.0 cannot hold these, even as references.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result], error: str | None = None) -> str:
    """A suite for each file and a case for each conversation. `error` is why the run stopped."""
    root = Element("testsuites", name="mossfw")
    for file, own in groupby(results, lambda result: result.file):
        suite = SubElement(root, "testsuite", name=str(file))
        for result in own:
            case = SubElement(suite, "testcase", classname=str(file), name=result.name)
            if result.failures:
                failure = SubElement(case, "failure", message=result.failures[0].differences[0])
                failure.text = "\n\n".join(map(str, result.failures))
            elif result.skipped:
                SubElement(case, "skipped", message="It has no label to check.")
    if error is not None:
        suite = SubElement(root, "testsuite", name="mossfw")
        case = SubElement(suite, "testcase", classname="mossfw", name="mossfw test")
        SubElement(case, "error", message=error)
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{t}"))) for name, t in tags.items()}
    del root.attrib["skipped"]  # Jenkins's schema has it on suites only.
    indent(root)
    text = _FORBIDDEN.sub(lambda found: ascii(found[0])[1:-1], tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
