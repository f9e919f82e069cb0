"""Archives are read under limits, and a bad one costs its owner alone."""

import gzip
import io
import random
import resource
import struct
import tarfile
import zipfile
import zlib

import pytest
from handins import RIGHT, SPEC, WITH_HELPER, Plan, grades, scan, zipped
from support import write

GIB = 1 << 30


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def patched(archive, *, flags=0, method=0, size=None):
    """A stored zip of one file, with other values in both of its headers."""
    data = bytearray(archive)
    for start in (6, archive.rindex(b"PK\1\2") + 8):
        struct.pack_into("<HH", data, start, flags, method)
        if size is not None:
            struct.pack_into("<I", data, start + 16, size)
    return bytes(data)


def bomb(name, declared):
    """A zip of one file that really unpacks to 1 GiB."""
    packer = zlib.compressobj(wbits=-15)
    mebibyte = packer.compress(b"#" * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = mebibyte * 1024 + packer.flush()
    return patched(zipped({name: stream}, zipfile.ZIP_STORED), method=8, size=declared)


def nested(depth):
    return zipped({"lab.py": RIGHT} if depth == 1 else {"inner.zip": nested(depth - 1)})


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


def test_archives_as_students_make_them(course):
    course.bundle(SPEC)
    reads = "def double(n):\n    return n * int(open({!r}).read())\n".format
    archives = {
        "mac.zip": zipped({"w/lab.py": RIGHT, "__MACOSX/w/._lab.py": "\0", "w/.DS_Store": "\0"}),
        "powershell.zip": zipped({b"w\\": "", b"w\\lab.py": WITH_HELPER, b"w\\helper.py": RIGHT}),
        "utf8.zip": zipped({"lab.py": reads("é.txt"), "e\u0301.txt".encode(): "2"}),
        "cp437.zip": zipped({"lab.py": reads("größe.txt"), "größe.txt".encode("cp437"): "2"}),
        "gbk.zip": zipped({"作业\\lab.py".encode("gbk"): reads("数据乗.txt"), "作业\\数据乗.txt".encode("gbk"): "2"}),
        "nested.ZIP": nested(3),
        "tar.tar.gz": tarred({"./w/lab.py": WITH_HELPER, "./w/helper.py": RIGHT}),
        "again.tar-1.gz": tarred({"lab.py": RIGHT}),
    }
    course.submissions = course.folder / "class.zip"
    write(course.folder, {"class.zip": zipped({f"class/{name}": content for name, content in archives.items()})})
    assert grades(course.grade()) == {name.split(".")[0]: 100 for name in archives}


def test_a_bad_archive_withholds_its_owner_alone(course):
    course.bundle(SPEC)
    stored = zipped({"lab.py": RIGHT}, zipfile.ZIP_STORED)
    link = zipfile.ZipInfo("lab.py")
    link.external_attr = 0o120777 << 16
    bad = {
        "cut.zip": (stored[:40], "damaged"),
        "altered.zip": (stored.replace(b"2 * n", b"n + n"), "damaged"),
        "locked.zip": (patched(stored, flags=1), "encrypted"),
        "lzma.zip": (patched(stored, method=14), "unsupported"),
        "rar.rar": (b"Rar!\x1a\x07\x01\x00", "unsupported"),
        "deep.zip": (nested(4), "nested deeper"),
        "up.zip": (zipped({"lab.py": RIGHT, "../../escaped.py": ""}), "leaves its folder"),
        "back.zip": (zipped({"lab.py": RIGHT, b".git\\..\\..\\escaped.py": ""}), "leaves its folder"),
        "root.tgz": (tarred({"lab.py": RIGHT, f"{course.folder}/escaped.py": ""}), "leaves its folder"),
        "link.zip": (zipped({link: "../good/lab.py"}), "link"),
        "crowd.zip": (zipped({"lab.py": RIGHT, **{str(n): "" for n in range(10_001)}}, 0), "10000 files"),
    }
    write(course.submissions, {"good.zip": stored, **{name: content for name, (content, _) in bad.items()}})
    students = course.grade(status=1)
    assert students["good"]["grade"] == 100
    for name, (_, reason) in bad.items():
        student = students[name.split(".")[0]]
        assert (name, student["grade"]) == (name, None)
        assert reason in student["withheld"]
    assert not list(course.folder.rglob("escaped.py"))


def test_bombs_are_refused_under_a_memory_cap(course):
    course.bundle(SPEC)
    bombs = {
        "honest.zip": bomb("lab.py", GIB),
        "lying.zip": bomb("lab.py", 100),
        "layered.zip": zipped({f"{n}.zip": bomb("data", 60 << 20) for n in range(3)}),
        "inner.zip": bomb("inner.zip", GIB),
        "tar.tgz": gzip.compress(bytes(1 << 20)) * 1024,
    }
    write(course.submissions, {"good.zip": nested(1), **bombs})
    shown = scan(course, status=0, preexec_fn=cap_memory).stdout
    assert shown.count("unpacks to more than the limit of 64 MiB") == 4
    assert '"lying.zip/lab.py" is damaged' in shown
    assert shown.endswith("6 students, 5 with a problem\n")


@pytest.mark.parametrize(
    ("download", "reason"),
    [(zipped({"ada/lab.py": RIGHT, "../escaped.py": ""}), "leaves its folder"), (b"<html>", "damaged")],
    ids=["escaping", "broken"],
)
def test_a_bad_download_is_refused(course, download, reason):
    course.bundle(SPEC)
    course.submissions = course.folder / "class.zip"
    course.submissions.write_bytes(download)
    message = scan(course, status=2, preexec_fn=cap_memory).stderr
    assert "class.zip" in message
    assert reason in message


def test_no_damage_to_an_archive_stops_the_class(course):
    course.bundle(SPEC)
    chance = random.Random(1)
    files = {"w/lab.py": WITH_HELPER, "w/helper.py": RIGHT}
    plain = {"zip": zipped(files), "tar": gzip.decompress(tarred(files))[:2560]}
    for n in range(400):
        kind = "zip" if n % 4 else "tar"
        data = bytearray(plain[kind])
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        write(course.submissions, {f"s{n}.{kind}": bytes(data)})
    assert len(Plan(course).students) == 400
