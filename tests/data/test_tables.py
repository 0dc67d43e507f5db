import numpy as np
import pytest
import torch

from archspec.data import load_evaluation, load_inputs
from archspec.errors import ArchspecError
from tests.data.helpers import as_bytes, class_folders, load, noise, save, training, whole

CLEAN = "width,mass,kind\n1.5,1200.25,café\n-0.125,3,tea\n2,40.5,café\n"
NUMBERS = [[1.5, 1200.25], [-0.125, 3], [2, 40.5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def table(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.partition("\n")[2],
        "Samples of 2024,,\n,,\n" + CLEAN,
        "Samples\n" + CLEAN,
        GERMAN,
        GERMAN.replace("1200", "1.200"),
        GERMAN.replace("1200", "1\u202f200"),
        "sep=;\n" + GERMAN,
        ("Proben, März;;\r\n" + GERMAN.replace("\n", "\r\n") + ";;\r\n").encode("utf-8-sig"),
        'width,mass,kind\n"1,5","1200,25",café\n"-0,125",3,tea\n2,"40,5",café\n',
        ",width,mass,kind\n0,1.5,1200.25,café\n1,-0.125,3,tea\n2,2,40.5,café\n",
        "0,1,label\n" + CLEAN.partition("\n")[2],
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, content):
    data = load(table(tmp_path, content), (2,))
    inputs, labels = training(data)
    assert inputs.tolist() == NUMBERS
    assert labels.tolist() == [0, 1, 0]
    assert data.preprocessing.classes == ("café", "tea")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("40.5", ""), r"data\.csv:4: mass is empty"),
        (CLEAN.replace("40.5", "NaN"), ":4: mass is 'NaN', not a number"),
        (CLEAN.replace("40.5", "#DIV/0!"), ":4: mass is '#DIV/0!'"),
        (CLEAN.replace("40.5", "4_0"), ":4: mass is '4_0'"),
        (CLEAN.replace("tea", ""), ":3: kind is empty"),
        (CLEAN + "5,6,Tea\n", "'tea' on line 3 and 'Tea' on line 5"),
        (CLEAN + "1,2,tea,9\n", ":5 has 4 cells, not 3"),
        (CLEAN.replace("1200.25", '"1,200"'), "1,200 may mark thousands or decimals"),
        (GERMAN.replace("1200,25", "1.200"), "mixes points and commas"),
        ("a,b,price\n1,2,$300\n3,4,$450\n", r":2: price is '\$300', not a number"),
        ("a,b,label\n1,red,x\n2,blue,y\n", "b holds text"),
        ("a,b,c,label\n1,2,3,x\n2,3,4,y\n", r"3 columns of numbers beside label(.|\n)*\[3\]"),
        ("0,1.5,1\n1,2.5,0\n", "could both be the label"),
        ("width,mass,kind\n", "no rows"),
        ("", "no rows"),
        ("id\n0\n", "0 columns of numbers"),
        ("a,b,label\n1,2,1e99\n", "NaN or infinite"),
    ],
)
def test_a_faulty_table_gets_its_cause(tmp_path, content, message):
    with pytest.raises(ArchspecError, match=message):
        load(table(tmp_path, content), (2,))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("shape", [(1, 28, 28), (784,)])
def test_kaggles_mnist(tmp_path, header, shape):
    digits = np.pad(noise(12, 26, 26), [(0, 0), (1, 1), (1, 1)])
    names = [f"pixel{n}" for n in range(784)]

    def write(name, rows, columns):
        top = ",".join(columns) if header else ""
        np.savetxt(tmp_path / name, rows, "%d", ",", header=top, comments="")

    write("train.csv", np.c_[np.arange(12) % 3, digits.reshape(12, -1)], ["label", *names])
    write("test.csv", digits.reshape(12, -1), names)
    data = load(tmp_path, shape, (3,))
    inputs, labels = training(data)
    assert np.array_equal(as_bytes(inputs.reshape(12, 1, 28, 28))[..., 0], digits)
    assert labels.tolist() == [0, 1, 2] * 4
    assert data.train.inputs.dtype == torch.uint8
    assert data.test is None
    for asked in (tmp_path / "test.csv", [save(tmp_path / "0.png", digits[0])]):
        seen = whole(load_inputs(asked, data.preprocessing), data.preprocessing)[0]
        assert torch.equal(seen, inputs[: len(seen)])


def test_regression_and_columns_in_another_order(tmp_path):
    data = load(
        table(tmp_path, "id,rooms,area,price\n1,2,50,100\n2,3,70,150\n3,2,9,7\n"), (2,), (1,)
    )
    assert data.preprocessing.target == "numbers"
    assert data.train.targets.tolist() == [[100], [150], [7]]
    assert "The labels are in price." in data.notes
    other = table(tmp_path, "Price,area,rooms\n90,45,1\n", "other.csv")
    inputs, targets = whole(load_evaluation(other, data.preprocessing), data.preprocessing)
    assert (inputs.tolist(), targets.tolist()) == ([[1, 45]], [[90]])
    assert load_inputs(other, data.preprocessing).name(0).endswith("other.csv:2")
    with pytest.raises(ArchspecError, match="lacks columns that training had: area"):
        load_inputs(table(tmp_path, "rooms,age\n1,2\n"), data.preprocessing)


def test_y_is_a_label_only_where_it_is_no_coordinate(tmp_path):
    points = load(table(tmp_path, "x,y,kind\n1,2,a\n3,4,b\n"), (2,))
    assert training(points)[0].tolist() == [[1, 2], [3, 4]]
    numbered = load(table(tmp_path, "x,y,kind\n1.5,2.5,0\n3.5,4.5,1\n"), (2,), prefer="classes")
    assert training(numbered)[0].tolist() == [[1.5, 2.5], [3.5, 4.5]]
    line = load(table(tmp_path, "y,x1,x2\n0.5,1,2\n1.5,3,4\n"), (2,), (1,))
    assert line.train.targets.tolist() == [[0.5], [1.5]]


def test_a_table_of_image_paths_equals_class_folders(tmp_path):
    expected = training(load(class_folders(tmp_path / "images", count=2)))
    rows = "".join(f"{c}\\{n}.png;{c}\r\n" for c in "ab" for n in range(2))
    for source in (table(tmp_path, "Photos;\r\nfile;animal\r\n" + rows), tmp_path):
        assert all(map(torch.equal, training(load(source)), expected))
    with pytest.raises(ArchspecError, match=r"gone\.png: No such file"):
        load(table(tmp_path, rows + "gone.png;a\n"))


def test_image_paths_with_splits_points_and_masks(tmp_path):
    class_folders(tmp_path, "a", 3)
    text = "file,x,y,split\na/0.png,1,2,train\na/1.png,3,4,test\na/2.png,5,6.5,Train\n"
    data = load(table(tmp_path, text))
    assert data.train.targets.tolist() == [[1, 2], [5, 6.5]]
    assert data.test.name(0).endswith("1.png")
    save(tmp_path / "m.png", np.eye(12, 16, dtype=np.uint8))
    masked = load(table(tmp_path, "mask,image\nm.png,a/0.png\n"), (3, 12, 16), (2, 12, 16))
    assert np.array_equal(training(masked)[1][0], np.eye(12, 16))


@pytest.mark.parametrize("header", ["age,sex,fare,survived", "age,sex,fare,town"])
def test_text_between_numbers_is_not_taken_for_the_label(tmp_path, header):
    last = "ab" if header.endswith("town") else "01"
    path = table(tmp_path, f"{header}\n22,m,7.5,{last[0]}\n38,f,71.5,{last[1]}\n")
    with pytest.raises(ArchspecError, match=r"cannot tell which column .* is the label: sex, "):
        load(path, (3,))
