"""Saving and loading: round trips, the documented format, and files that are damaged."""

import copy
import os
import pickle
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastbayes as fb
from samples import dataset, random_model

X, Y = dataset()


def through_file(saved, path):
    fb.save(saved, path)
    return fb.load(path)


@pytest.mark.parametrize(
    "route",
    [
        through_file,
        lambda saved, _: pickle.loads(pickle.dumps(saved)),
        lambda saved, _: copy.copy(saved),
    ],
)
def test_round_trip(structure, route, tmp_path):
    rows = np.c_[X, np.ones(300)]
    moments = fb.Moments(*structure).update(rows + 1e9, Y.astype(np.uint8))
    resumed = route(moments, tmp_path / "état")
    for each in (moments, resumed):
        each.update(rows[:50] + 1e9, Y[:50].astype(np.uint8))
    assert resumed.__getstate__() == moments.__getstate__()
    assert route(fb.Moments(*structure), tmp_path / "empty").classes.size == 0

    with pytest.warns(fb.FitWarning):
        model = moments.estimate(unbiased=True, priors=[0.1, 0.2, 0.7])
    rule = fb.Rule(model, fb.Loss.zero_one(model.classes, 0.2), outlier_level=0.1, nodata=np.nan)
    loaded = route(rule, str(tmp_path / "rule"))
    assert repr(loaded) == repr(rule)
    assert_array_equal(loaded.risk(rows + 1e9), rule.risk(rows + 1e9))
    assert_array_equal(
        route(model, tmp_path / "model").p_values(rows + 1e9), model.p_values(rows + 1e9)
    )
    for name in (
        "classes",
        "priors",
        "means",
        "covariances",
        "counts",
        "shrinkage",
        "ignored_features",
    ):
        assert_array_equal(getattr(loaded.model, name), getattr(model, name), strict=True)


def sealed(payload, version=1, content=2):
    header = b"\x89FBAYES\n" + struct.pack(
        "<IIQI", version, content, len(payload), zlib.crc32(payload)
    )
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def numbers(*values):
    return struct.pack(f"<Q{len(values)}d", len(values), *values)


# A model, written from docs/file-format.md.
PAYLOAD = b"".join(
    [
        struct.pack("<BBQQ", 2, 1, 1, 0),
        struct.pack("<QBBQ1sBBQ1s", 2, 3, 0, 1, b"a", 3, 0, 1, b"b"),
        struct.pack("<Q", 0),
        numbers(0.25, 0.75),
        numbers(0, 1),
        numbers(4),
        numbers(),
        numbers(),
        struct.pack("<dB", 0, 0),
    ]
)


def test_the_format_is_as_documented_and_pickle_carries_it(tmp_path):
    model = fb.Model(
        [[0], [1]],
        4,
        covariance_type="spherical",
        shared=True,
        priors=[0.25, 0.75],
        classes=["a", "b"],
    )
    fb.save(model, tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == sealed(PAYLOAD)
    assert sealed(PAYLOAD) in pickle.dumps(model)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "truncated"),
        (sealed(PAYLOAD)[:20], "truncated"),
        (sealed(PAYLOAD)[:-1], "truncated: 1 bytes"),
        (sealed(PAYLOAD) + b"\0", "altered"),
        (sealed(PAYLOAD)[:-1] + b"\1", "altered: its checksum"),
        (sealed(PAYLOAD, version=4), "newer.*version 4.*upgrade"),
        (sealed(PAYLOAD.replace(b"\0a", b"\0\xe9")), "not UTF-8"),
        (pickle.dumps([1, 2]), "not a fastbayes file"),
        (
            sealed(PAYLOAD[:10] + struct.pack("<Q", 2**60) + PAYLOAD[18:]),
            "altered: a list is longer",
        ),
        (sealed(PAYLOAD.replace(numbers(4), numbers(-4))), "altered: .*not positive definite"),
    ],
    ids=range(10),
)
def test_bad_files(tmp_path, content, words):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(fb.FileFormatError, match=f"bad: .*{words}"):
        fb.load(tmp_path / "bad")


def test_paths(tmp_path):
    model = random_model(2, 2)
    with pytest.raises(FileNotFoundError, match="absent"):
        fb.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        fb.save(model, tmp_path / "absent" / "model")
    for call in (fb.load, lambda path: fb.save(model, path)):
        with pytest.raises(IsADirectoryError):
            call(tmp_path)
    with pytest.raises(TypeError, match="and then the path"):
        fb.save("model", model)
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    fb.save(model, tmp_path / "link")
    assert_array_equal(fb.load(tmp_path / "real").means, model.means)
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    (tmp_path / "real").unlink()
    fb.save(model, tmp_path / "link")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "real"]


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True], ids=["no space", "killed"])
def test_an_interrupted_save_leaves_the_old_file_whole(run_python, tmp_path, killed):
    """A limit on file size fails the write midway or, unless its signal is ignored, kills."""
    fb.save(random_model(2, 2), tmp_path / "model")
    old = (tmp_path / "model").read_bytes()
    code = f"""
        import os, resource, signal, numpy as np, fastbayes as fb
        large = fb.Model(np.zeros((1, 100)), np.eye(100), shared=True)
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
            try:
                fb.save(large, "model")
            except OSError:
                os._exit(3)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]) == (-signal.SIGXFSZ if {killed} else 3))
    """
    assert run_python(code) == "True"
    assert (tmp_path / "model").read_bytes() == old
    assert len(list(tmp_path.iterdir())) == 1 + killed


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_replaced_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "model").touch()
    os.chown(path, 1234, 5678)
    fb.save(random_model(2, 2), path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def with_labels(*labels):
    return sealed(PAYLOAD[:26] + b"".join(labels) + PAYLOAD[48:])


@pytest.mark.parametrize(
    ("kind", "storage", "good", "bad"),
    [
        (0, 0, 1, 2),
        (1, 1, -128, 128),
        (1, 5, 65535, -1),
        (1, 7, 2**63 - 1, -1),
        (2, 8, 65504, 65536),
        (2, 8, 2048, 2049),
        (2, 9, -(2**40), 2**24 + 1),
        (2, 0, 2**53, 2**53 + 1),
        (1, 9, None, 1),
        (1, 11, None, 1),
        (1, 13, None, 1),
    ],
)
def test_a_label_must_fit_its_storage(tmp_path, kind, storage, good, bad):
    def load(value):
        labels = (struct.pack("<BBq", kind, storage, each) for each in (0, value))
        (tmp_path / "model").write_bytes(with_labels(*labels))
        return fb.load(tmp_path / "model")

    if good is not None:
        assert load(good).classes.tolist() == [0, good]
    with pytest.raises(fb.FileFormatError, match="does not fit the type"):
        load(bad)


def test_string_dtype_labels_load_on_a_numpy_without_it(tmp_path, monkeypatch):
    labels = (struct.pack("<BBQ1s", 3, 12, 1, text) for text in (b"a", b"b"))
    (tmp_path / "model").write_bytes(with_labels(*labels))
    monkeypatch.delattr(np.dtypes, "StringDType", raising=False)
    assert_array_equal(
        fb.load(tmp_path / "model").classes, np.array(["a", "b"], object), strict=True
    )


def section(tag, body):
    return struct.pack("<IQ", tag, len(body)) + body


CALIBRATION = section(3, struct.pack("<d", 2) + numbers(0, 1))


def mixture_section(*class_of):
    label = struct.pack("<QBBq", 1, 1, 0, 7)
    members = struct.pack(f"<Q{len(class_of)}I", len(class_of), *class_of)
    return section(2, label + members + numbers(0.25, 0.75) + numbers() + numbers(1))


def test_sections_are_as_documented(tmp_path):
    (tmp_path / "model").write_bytes(sealed(PAYLOAD))
    model = fb.load(tmp_path / "model")
    assert model.with_calibration(2, [0, 1]).__getstate__() == sealed(PAYLOAD + CALIBRATION, 2)
    assert model.grouped({7: ["a", "b"]}).__getstate__() == sealed(
        PAYLOAD + mixture_section(0, 0), 2
    )
    assert model.with_calibration(2).with_calibration(1).__getstate__() == sealed(PAYLOAD)


@pytest.mark.parametrize(
    ("sections", "version", "words"),
    [
        (CALIBRATION, 1, "bytes follow"),
        (CALIBRATION * 2, 2, "out of order"),
        (section(99, b""), 2, "unknown kind"),
        (section(4, struct.pack("<d", 3)), 2, "section of a rule"),
        (section(3, struct.pack("<d", -2) + numbers()), 2, "must be positive"),
        (mixture_section(0, 1), 2, "do not make up"),
        (mixture_section(0), 2, "do not make up"),
        (section(5, struct.pack("<QB", 0, 1)), 2, "newer than the file's version"),
        (section(6, struct.pack("<Q1s", 1, b"x")), 3, "section of a rule"),
    ],
    ids=range(9),
)
def test_bad_sections(tmp_path, sections, version, words):
    (tmp_path / "bad").write_bytes(sealed(PAYLOAD + sections, version))
    with pytest.raises(fb.FileFormatError, match=words):
        fb.load(tmp_path / "bad")


def test_a_rule_keeps_what_it_was_made_for(tmp_path):
    model = fb.Model([[0], [2]], [[1]], shared=True, classes=["a", "é"])
    for rule, words in [
        (fb.neyman_pearson(model, "é", 0.05).rule, "a Neyman-Pearson test of the null class 'é'"),
        (fb.minimax(model).rule, "a minimax rule"),
    ]:
        assert words in repr(through_file(rule, tmp_path / "rule"))
        text = words.encode()
        assert rule.__getstate__().endswith(section(6, struct.pack("<Q", len(text)) + text))


def test_a_policys_sections_are_as_documented_and_are_checked(tmp_path):
    line = fb.Model([[0], [1]], [[1]], shared=True)
    body = fb.Rule(line, fb.Loss.zero_one([0, 1])).__getstate__()[32:]

    def loaded(column=0, costs=(0, 2, 3, 0), shares=(1, 0.5), surcharges=(0, 0.25)):
        per_unit = section(9, struct.pack("<QQ", 1, column) + numbers(*costs))
        budgets = section(10, numbers(*shares) + numbers(*surcharges))
        (tmp_path / "rule").write_bytes(sealed(body + per_unit + budgets, version=3, content=3))
        return fb.load(tmp_path / "rule")

    rule = loaded()
    assert rule.per_unit[0].matrix.tolist() == [[0, 2], [3, 0]]
    assert (rule.budgets, rule.surcharges.tolist()) == ({1: 0.5}, [0, 0.25])
    for fault in (
        {"column": 1},
        {"costs": (0, 2)},
        {"shares": (1, 2)},
        {"surcharges": (0,)},
        {"surcharges": (0, np.nan)},
    ):
        with pytest.raises(fb.FileFormatError, match="altered"):
            loaded(**fault)


def test_a_model_keeps_its_warnings(tmp_path):
    rows = np.c_[X[:, :1] + 0.1 * X, np.ones(300)]
    with pytest.warns(fb.FitWarning, match="feature 4 is constant") as caught:
        model = fb.fit(rows, Y, shrinkage=1)
    text = str(caught[0].message).encode()
    assert model.__getstate__().endswith(
        section(5, struct.pack("<QQ", 1, len(text)) + text + b"\1")
    )
    for loaded in (
        through_file(model, tmp_path / "m"),
        through_file(fb.Rule(model), tmp_path / "r").model,
    ):
        assert loaded._core.warnings() == [text.decode()]
        with pytest.warns(fb.FitWarning, match="took away the features' correlations"):
            loaded.p_values(rows)
