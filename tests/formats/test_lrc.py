import pytest

import dfdiag
from dfdiag import InputError, InterpretationWarning

STUDY = """Two readers
Ann
"Plain film" "CT"
L L
1 2.5 normal 9
2 1 normal 10
*
4 5 diseased 1
*
Bob
3 1 normal 9
1 NA normal 10
*
5 4 diseased 1
*
#
"""


@pytest.fixture
def read(save):
    return lambda text=STUDY: dfdiag.read_study(save(text, "study.lrc"))


def test_cases_are_numbered_with_the_normal_ones_first(read):
    assert read().filter(modality="CT").drop("modality").rows() == [
        ("Ann", 1, 0, 2.5),
        ("Ann", 2, 0, 1),
        ("Ann", 3, 1, 5),
        ("Bob", 1, 0, 1),
        ("Bob", 2, 0, None),
        ("Bob", 3, 1, 4),
    ]
    assert read().filter(modality="Plain film")["score"].to_list() == [1, 2, 4, 3, 1, 5]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + STUDY.replace("\n", "\r\n"),
        STUDY.replace("\n", " \n\n"),
        STUDY.replace("2.5 ", "2,5\t"),
        STUDY.replace("L L", "large l"),
        STUDY + "Still to do:\n* ask Cat\n2 more readers\n",
        STUDY.replace("#", "# end\nChecked by Cat"),
        STUDY.replace("Two readers", "Étude") + "Vérifié\n",
        STUDY.replace("Two readers", ""),
        STUDY.replace("Bob", '"Bob"\n"Plain film" "CT"\nL L'),
        STUDY.replace("1 2.5 normal 9\n2 1 normal 10", "2 1 normal 10\n1 2.5 normal 9"),
        STUDY.replace(" normal 9", "").replace(" normal 10", ""),
    ],
)
def test_it_reads_the_same_however_it_was_saved(read, text):
    assert read(text).equals(read())


def test_a_reader_may_be_named_with_a_hash(read):
    ratings = read(STUDY.replace("Ann", "#1").replace("Bob", "#2"))
    assert ratings.equals(read().with_columns(read()["reader"].replace({"Ann": "#1", "Bob": "#2"})))


def test_small_means_diseased_so_those_scores_are_negated(read):
    with pytest.warns(InterpretationWarning, match="'CT', so they are negated"):
        ratings = read(STUDY.replace("L L", "L S"))
    assert ratings.filter(reader="Ann")["score"].to_list() == [-2.5, -1, -5, 1, 2, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY.replace("L L\n", ""), "no line has an L or an S"),
        (STUDY.replace('"', ""), "row 3: .* quotation marks"),
        (STUDY.replace("Plain film", "CT"), "row 3: .* not 2 different names"),
        (STUDY.replace("4 5 diseased", "4 diseased"), r"row 8 \(score 'diseased'\)"),
        (STUDY.replace("4 5 diseased 1", "4"), "row 8: there are fewer ratings"),
        (STUDY.replace("3 1 normal 9\n", ""), "row 10: this reader has 1 normal case, and the first has 2"),
        (STUDY.replace("Bob", "Ann"), "row 10: reader 'Ann' has a second block"),
        (STUDY.replace("Bob", "ann"), "rows 2 .*, 10 .* letter case"),
        (STUDY.replace("*\n#", "#"), "row 15: this # is out of place"),
        (STUDY.replace("#\n", ""), "row 15: .* cut short"),
        (STUDY + STUDY, "row 16: the ratings go on after this closing #"),
        (STUDY.replace("#", "#3\n1 2"), "row 17: .* cut short"),
        (STUDY.replace("Bob", "Zoë").encode("cp1252"), "row 10: the file is not utf-8"),
        (STUDY.encode("utf-16"), "not utf-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_row_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
