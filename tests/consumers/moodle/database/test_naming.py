from datetime import date

import pytest

from consumers.moodle.database.naming import split

SEPTEMBER, FEBRUARY = date(2024, 9, 2), date(2025, 2, 3)


@pytest.mark.parametrize(
    ("short_name", "start", "course", "year"),
    [
        ("PHYS-2024", SEPTEMBER, "PHYS", "2024"),
        ("PHYS2024", SEPTEMBER, "PHYS", "2024"),
        ("AAA-2024J", SEPTEMBER, "AAA", "2024J"),
        ("PHYS-2010-2024", SEPTEMBER, "PHYS-2010", "2024"),
        ("CS101_2024/25", SEPTEMBER, "CS101", "2024-25"),
        ("CS101 2024-2025", FEBRUARY, "CS101", "2024-2025"),
        ("CS101-2425", SEPTEMBER, "CS101", "2425"),
        ("CS101 (24/25)", SEPTEMBER, "CS101", "24-25"),
        ("CS 101 Fall 2024", SEPTEMBER, "CS 101", "Fall 2024"),
        ("CS101-FA24", SEPTEMBER, "CS101", "FA24"),
        ("CS101_S25", FEBRUARY, "CS101", "S25"),
        ("CS101-2025-S1", FEBRUARY, "CS101", "2025-S1"),
        ("CS101_S2_2024", SEPTEMBER, "CS101", "S2_2024"),
        ("CS101-2024-09", SEPTEMBER, "CS101", "2024-09"),
        ("CS101.202410", SEPTEMBER, "CS101", "202410"),
        ("Mathe WS 24/25", SEPTEMBER, "Mathe", "WS 24-25"),
        ("Biology A 2024", SEPTEMBER, "Biology A", "2024"),
        ("Art Autumn", SEPTEMBER, "Art", "2024 Autumn"),
        ("Physique élève 2024", SEPTEMBER, "Physique élève", "2024"),
    ],
)
def test_an_ending_that_agrees_with_the_start_names_the_year(short_name, start, course, year):
    assert split(short_name, start) == (course, year)


@pytest.mark.parametrize(
    "short_name", ["PHYS-2010", "PHYS-2025", "MATH24", "MATH-24", "2024", "Art Spring", "BIO-1011"]
)
def test_any_other_ending_is_part_of_the_name(short_name):
    assert split(short_name, SEPTEMBER) == (short_name, "2024")
