"""ELAN's annotation files, one per video."""

import mimetypes
import os
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from tempoloc.core.dataset import Record
from tempoloc.core.errors import TempolocError, some, suggest
from tempoloc.formats.collector import Collector, Entries
from tempoloc.formats.lanes import in_lanes
from tempoloc.formats.reading import listed
from tempoloc.formats.structured import as_xml, parse_xml, shaped_like

#: The type of the tiers that we write. They all hold actions, so nobody need choose among them.
_OUR_TYPE = "tempoloc"


def read(data: bytes, collector: Collector) -> None:
    root = parse_xml(data, collector)
    with shaped_like("ELAN file", collector):
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError(f"it holds a <{root.tag}>")
        views = _views(root, collector)
        if collector.names_only:
            return
        bounds_ms = _bounds(root)
        for tier in _chosen(root.findall("TIER"), collector):
            for annotation in tier.iterfind("ANNOTATION/*"):
                name, value = tier.attrib["TIER_ID"], (annotation.findtext("ANNOTATION_VALUE") or "").strip()
                label = {"value": value or name, "tier": name, "both": f"{name} {value}"}[
                    collector.reading.classes_from
                ]
                where = f"tier '{name}', annotation {(key := annotation.attrib['ANNOTATION_ID'])}"
                if (found := bounds_ms.get(key)) is None:
                    raise collector.error(where, "it is not aligned in time. Align it in ELAN, or leave out its tier.")
                end_ms = found[0] if found[1] - found[0] == 1 else found[1]  # ELAN has no point events
                for video, origin_ms in views:
                    collector.event(
                        video, (found[0] + origin_ms) / 1000, (end_ms + origin_ms) / 1000, label, None, where
                    )


def _views(root: Element, collector: Collector) -> list[tuple[Entries, float]]:
    """Each linked video, and the time in it at which the annotations' clock starts."""
    views = []
    for media in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        url = media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "")
        if url and not collector.reading.video and not media.get("MIME_TYPE", "").startswith("audio"):
            name = unquote(url).replace("\\", "/").removeprefix("file:")
            # A folder above the file is not part of the video's name; one below it may tell two videos apart.
            video = collector.video(
                name.removeprefix("./") if name[:2] == "./" else name.rpartition("/")[2], "its header"
            )
            video.media = os.path.abspath(collector.path.parent / name)
            views.append((video, float(media.get("TIME_ORIGIN", 0))))
    return views or [(collector.own_video(), 0)]


def _bounds(root: Element) -> dict[str, tuple[float, float]]:
    """Milliseconds by annotation id. A reference takes its parent's; slots with no time share out their gap."""
    slots = root.iterfind("TIME_ORDER/TIME_SLOT")
    times = {
        slot.attrib["TIME_SLOT_ID"]: float(slot.attrib["TIME_VALUE"]) for slot in slots if "TIME_VALUE" in slot.attrib
    }
    bounds: dict[str, tuple[float, float]] = {}
    for tier in root.iterfind("TIER"):
        pairs = {
            a.attrib["ANNOTATION_ID"]: (a.attrib["TIME_SLOT_REF1"], a.attrib["TIME_SLOT_REF2"])
            for a in tier.iter("ALIGNABLE_ANNOTATION")
        }
        following = dict(pairs.values())
        for start in [slot for slot in following if slot in times]:
            chain = [start, following.pop(start)]
            while chain[-1] not in times and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in times:
                share = (times[chain[-1]] - times[start]) / (len(chain) - 1)
                for before, slot in pairwise(chain[:-1]):
                    times[slot] = times[before] + share
        bounds |= {key: (times[a], times[b]) for key, (a, b) in pairs.items() if a in times and b in times}
    parents = {a.attrib["ANNOTATION_ID"]: a.attrib["ANNOTATION_REF"] for a in root.iter("REF_ANNOTATION")}
    for _ in range(20):
        bounds |= {key: bounds[parent] for key, parent in parents.items() if parent in bounds}
    return bounds


def _chosen(tiers: list[Element], collector: Collector) -> list[Element]:
    names, wanted = [tier.attrib["TIER_ID"] for tier in tiers], listed(collector.reading.tiers)
    folded = {name.casefold() for name in wanted}
    if folded and folded != {"all"}:
        unknown = [name for name in wanted if name.casefold() not in map(str.casefold, names)]
        if unknown and (collector.path == collector.source or len(unknown) == len(wanted)):
            raise TempolocError(f"{collector.path} has no tier '{unknown[0]}'.{suggest(unknown[0], names)}")
        return [tier for tier, name in zip(tiers, names, strict=True) if name.casefold() in folded]
    used = [tier for tier in tiers if tier.find("ANNOTATION") is not None]
    if not wanted and len(used) > 1 and not any(tier.get("LINGUISTIC_TYPE_REF") == _OUR_TYPE for tier in used):
        collector.doubts.append(
            f"{collector.path} has {len(used)} tiers, which may not all be actions: "
            f"{some((tier.attrib['TIER_ID'] for tier in used), 60)}. Choose with --tiers NAME,NAME or --tiers all."
        )
    return used


def write(name: str, record: Record, classes: tuple[str, ...]) -> bytes:
    """A tier per class, and more where its events overlap. A point event lasts a millisecond; scores are left out."""
    root = Element(
        "ANNOTATION_DOCUMENT",
        AUTHOR="",
        DATE=datetime.now(UTC).isoformat(timespec="seconds"),
        FORMAT="3.0",
        VERSION="3.0",
    )
    root.set("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")
    root.set("xsi:noNamespaceSchemaLocation", "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header, media = (
        SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds"),
        Path(record.media or name).absolute(),
    )
    SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=f"file:///{media.as_posix().lstrip('/')}".replace("%", "%25"),
        MIME_TYPE=mimetypes.guess_type(f"a{media.suffix}")[0] or "video/*",
    )
    order = SubElement(root, "TIME_ORDER")
    tiers = {label: SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_OUR_TYPE, TIER_ID=label) for label in classes}
    slots = []
    for number, (lane, event) in enumerate(in_lanes(record.segments, gap_s=0), 1):
        tier = f"{event.label} ({lane + 1})" if lane else event.label
        if tier not in tiers:
            tiers[tier] = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_OUR_TYPE, TIER_ID=tier)
        start_ms, first, last = max(0, round(1000 * event.start_s)), f"ts{2 * number - 1}", f"ts{2 * number}"
        slots += [(start_ms, first), (max(round(1000 * event.end_s), start_ms + 1), last)]
        annotation = SubElement(
            SubElement(tiers[tier], "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=f"a{number}",
            TIME_SLOT_REF1=first,
            TIME_SLOT_REF2=last,
        )
        SubElement(annotation, "ANNOTATION_VALUE").text = event.label
    for time_ms, slot in sorted(slots):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time_ms))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(record.segments))
    SubElement(root, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID=_OUR_TYPE, TIME_ALIGNABLE="true")
    return as_xml(root, declared=True)
