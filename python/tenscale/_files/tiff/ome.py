"""OME-XML: calibration and channels, and the document for a resized file."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..raster import Axis, Channel, Raster, Report
from ..units import METRES, UNIT_OF_SYMBOL

OME_XML = "OME-XML"


class Description(NamedTuple):
    xml: str
    #: Which of the document's images this is.
    image: int


def metadata_file(xml: str) -> str | None:
    """Return the name of the file that describes this one, if that is another."""
    reference = ElementTree.fromstring(xml).find("{*}BinaryOnly")
    return None if reference is None else reference.get("MetadataFile")


def images(xml: str) -> list[Element]:
    return _stored_images(ElementTree.fromstring(xml))


def _stored_images(root: Element) -> list[Element]:
    return root.findall("{*}Image/{*}Pixels/{*}TiffData/../..")


def _pixels(image: Element) -> Element:
    return image.findall("{*}Pixels")[0]


def _position(image: Element, letter: str, unit: str | None) -> float:
    """Return the stage's position at the first plane, in `unit`."""
    planes = image.findall("{*}Pixels/{*}Plane")
    first = [plane for plane in planes if all(plane.get(f"The{a}", "0") == "0" for a in "ZCT")]
    places = [(plane, f"Position{letter}") for plane in first]
    for element, name in [*places, *((label, letter) for label in image.findall("{*}StageLabel"))]:
        if name in element.attrib:
            own = UNIT_OF_SYMBOL.get(element.get(f"{name}Unit", ""))
            factor = METRES[own] / METRES[unit] if own in METRES and unit in METRES else 1.0
            return float(element.attrib[name]) * factor
    return 0.0


def axes(image: Element) -> dict[str, Axis]:
    given, result = _pixels(image).attrib, {}
    for letter in "ZYX":
        if size := float(given.get(f"PhysicalSize{letter}", 0)):
            unit = UNIT_OF_SYMBOL.get(given.get(f"PhysicalSize{letter}Unit", "um"))
            offset = _position(image, letter, unit)
            result[letter.lower()] = Axis(letter.lower(), "space", unit, abs(size), offset)
    if step := float(given.get("TimeIncrement", 0)):
        result["t"] = Axis(
            "t", "time", UNIT_OF_SYMBOL.get(given.get("TimeIncrementUnit", "s")), step
        )
    return result


def channels(image: Element) -> list[Channel]:
    def colour(rgba: str | None) -> str | None:
        return rgba and f"{int(rgba) >> 8 & 0xFFFFFF:06X}"

    elements = _pixels(image).findall("{*}Channel")
    return [Channel(e.get("Name") or e.get("Fluor"), colour(e.get("Color"))) for e in elements]


def _remove(parent: Element, name: str) -> bool:
    children = set(parent.findall("{*}" + name))
    parent[:] = [child for child in parent if child not in children]
    return bool(children)


def _update(image: Element, raster: Raster, first_page: int, report: Report) -> int:
    """Give an image its new sizes and its pages, and return the number of those."""
    pixels = _pixels(image)
    for axis, length in zip(raster.axes, raster.shape, strict=True):
        letter = str(axis.name).upper()
        if axis.kind != "space" or (old := int(pixels.attrib[f"Size{letter}"])) == length:
            continue
        pixels.set(f"Size{letter}", str(length))
        if size := pixels.get(f"PhysicalSize{letter}"):
            pixels.set(f"PhysicalSize{letter}", repr(float(size) * old / length))
        if letter == "Z" and _remove(pixels, "Plane"):
            report("OME-XML's records of the old planes are left out")
        if _remove(image, "ROIRef"):
            report("OME-XML's regions of interest lie on the old pixels, so they are left out")
    if pixels.get("Type") == "bit" and raster.dtype != bool:
        pixels.set("Type", raster.dtype.name)
        pixels.attrib.pop("SignificantBits", None)
    old_data = pixels.findall("{*}TiffData")[0]
    place = list(pixels).index(old_data)
    _remove(pixels, "TiffData")
    pages = {"IFD": str(first_page), "PlaneCount": str(raster.frame_count)}
    pixels.insert(place, Element(old_data.tag, pages))
    return raster.frame_count


def document(rasters: Sequence[Raster], report: Report) -> bytes:
    """Describe one file that holds the planes of `rasters` in order."""
    root = ElementTree.fromstring(rasters[0].metadata[OME_XML].xml)
    root.attrib.pop("UUID", None)
    stored = _stored_images(root)
    kept, page = [stored[raster.metadata[OME_XML].image] for raster in rasters], 0
    for image, raster in zip(kept, rasters, strict=True):
        page += _update(image, raster, page, report)
    root[:] = [child for child in root if child in kept or child not in stored]
    if len(kept) < len(stored):
        _remove(root, "Plate")
    if root.find(".//{*}ROIRef") is None:
        _remove(root, "ROI")
    # Readers recognise the document by an end tag without a prefix.
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])
    return b'<?xml version="1.0" encoding="UTF-8"?>' + ElementTree.tostring(root, "us-ascii")
