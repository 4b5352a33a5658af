"""`tilec fmt`: one layout, with every token and comment kept."""

import random
import re

import pytest
from conftest import ROOT

from tools.differential.program import Program

MESSY = """

// 注释
import   "lib.tile" ;const A=- 1;/* two
  lines */


kernel k < T,B=A*2 > ( x:T [ M , N+1 ] ,
out y : T[M,N] , step:f32=1e-3 )
requires M>0&&N<=8
{

  parallel i in 0 .. M step 2{ let(a,b)=( x[ i , : : 2 ] , - x [i,1 : ] . T ) ;   // kept apart
if ! ( a[0]>step-1 ){continue ;}
else
{
// alone
y[i,...]=var( b , axis=- 1 )
+ f( a ,
b ) ; ;
} } }
"""
TIDY = """\
// 注释
import "lib.tile";
const A = -1; /* two
  lines */

kernel k<T, B = A * 2>(x: T[M, N + 1],
                       out y: T[M, N], step: f32 = 1e-3)
    requires M > 0 && N <= 8
{
    parallel i in 0..M step 2 {
        let (a, b) = (x[i, ::2], -x[i, 1:].T);   // kept apart
        if !(a[0] > step - 1) { continue; } else {
            // alone
            y[i, ...] = var(b, axis = -1)
                + f(a,
                    b);;
        }
    }
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_layout(tilec, tmp_path, newline):
    path = tmp_path / "k.tile"
    path.write_text(MESSY, newline=newline)
    path.chmod(0o640)
    assert tilec("fmt", "--check", ".", status=1).stdout == "./k.tile is not formatted\n"
    assert path.read_text() == MESSY
    tilec("fmt", ".")
    assert path.read_bytes() == TIDY.replace("\n", newline).encode()
    assert path.stat().st_mode & 0o777 == 0o640
    assert tilec("fmt", "--check", "k.tile").stdout == ""


def test_standard_input_goes_to_standard_output(tilec):
    assert tilec("fmt", "-", input=MESSY).stdout == TIDY


def test_a_file_with_an_error_is_left_and_the_rest_are_formatted(tilec, tmp_path):
    (tmp_path / "a.tile").write_text("const  A = ;")
    (tmp_path / "b.tile").write_text("const  B = 1;")
    errors = tilec("fmt", "a.tile", "absent.tile", "b.tile", status=1).stderr
    assert "a.tile:1:12: error" in errors and "cannot read absent.tile" in errors
    assert (tmp_path / "a.tile").read_text() == "const  A = ;"
    assert (tmp_path / "b.tile").read_text() == "const B = 1;\n"


def test_any_spacing_settles_in_one_pass_and_keeps_the_text(tilec, tmp_path):
    chance, gaps = random.Random(1), [" "] * 9 + ["\n", "\n\n\t", " /* c */ ", " // d \n", "  "]
    for seed in range(100):
        path = tmp_path / f"{seed}.tile"
        Program(seed).write(path.with_suffix(".json"))
        path.write_text(
            re.sub(r"\s+|(?<=[(\[])|(?=[;)\]])", lambda _: chance.choice(gaps), path.read_text())
        )

    def texts():
        return ["".join(path.read_text().split()) for path in sorted(tmp_path.glob("*.tile"))]

    before = texts()
    tilec("fmt", ".")
    tilec("fmt", "--check", ".")
    assert texts() == before


def test_the_project_is_formatted(tilec):
    tilec("fmt", "--check", "dsl-examples", "compiler", "tests/kernels", cwd=ROOT)
