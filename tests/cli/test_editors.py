"""`tilec lsp` with the client of pygls, and the TextMate grammar with the engine of babi."""

import asyncio
import os

import pytest
from babi.highlight import Grammars, highlight_line
from conftest import ASAN_OPTIONS, BUILD, run_program
from lsprotocol import types
from pygls.lsp.client import LanguageClient

LIBRARY = "// Twice its argument.\nfn twice(v) {\n    return v + v;\n}\n"
SOURCE = """import "库.tile";
const ROWS = 4;
kernel k(x: f16[M, N], out y: f32[M]) {
    parallel r in tiles(M, ROWS) {
        /* 😀 */ let wide = f32(x[r, :]);
        let x = twice(wide);
        y[r] = sum(x, axis = 1);
    }
}
kernel generic<T>(a: T[N], out b: T[N]) { b = a & 1; }
"""


class Editor(LanguageClient):
    """One open file. A place is given as the text around it, with `|` for the cursor."""

    def __init__(self, folder):
        super().__init__("test", "1")
        self.file = types.TextDocumentIdentifier((folder / "my k.tile").as_uri())
        self.published = asyncio.Queue()

        @self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params):
            self.published.put_nowait(params.diagnostics)

    async def type(self, text):
        self.text = text
        file = types.VersionedTextDocumentIdentifier(2, self.file.uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.text_document_did_change(types.DidChangeTextDocumentParams(file, [change]))
        return await self.published.get()

    def at(self, around):
        before = self.text[: self.text.index(around.replace("|", "")) + around.index("|")]
        return types.Position(
            before.count("\n"), len(before.split("\n")[-1].encode("utf-16-le")) // 2
        )

    async def hover(self, around):
        found = await self.text_document_hover_async(types.HoverParams(self.file, self.at(around)))
        return found and found.contents.value.replace("```tile\n", "").replace("```\n", "").strip()

    async def definition(self, around):
        return await self.text_document_definition_async(
            types.DefinitionParams(self.file, self.at(around))
        )

    async def completions(self, around):
        params = types.CompletionParams(self.file, self.at(around))
        return {item.label for item in await self.text_document_completion_async(params)}


@pytest.fixture
def edit(tmp_path):
    (tmp_path / "库.tile").write_text(LIBRARY)

    async def serve(session):
        editor = Editor(tmp_path)
        await editor.start_io(
            str(BUILD / "bin/tilec"), "lsp", env=os.environ | {"ASAN_OPTIONS": ASAN_OPTIONS}
        )
        await editor.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        editor.initialized(types.InitializedParams())
        editor.text = SOURCE
        item = types.TextDocumentItem(editor.file.uri, "tile", 1, SOURCE)
        editor.text_document_did_open(types.DidOpenTextDocumentParams(item))
        try:
            assert not await editor.published.get()
            await session(editor)
        finally:
            await editor.shutdown_async(None)
            editor.exit(None)
            status = await editor._server.wait()
            await editor.stop()
        assert status == 0

    return lambda session: asyncio.run(asyncio.wait_for(serve(session), 120))


def test_diagnostics_follow_the_typing(edit, tmp_path):
    async def session(editor):
        (unknown,) = await editor.type(SOURCE.replace("f32(x[", "f32(z["))
        assert "unknown name 'z'" in unknown.message
        assert unknown.range == types.Range(editor.at("|z["), editor.at("z|["))
        (in_generic,) = await editor.type(SOURCE.replace("a & 1", "c & 1"))
        assert "unknown name 'c'" in in_generic.message
        (tmp_path / "库.tile").write_text(LIBRARY.replace("v + v", "v + u"))
        (imported,) = await editor.type(SOURCE)
        assert "库.tile:3:16" in imported.message and imported.range.start == editor.at("|twice(")
        editor.text_document_did_close(types.DidCloseTextDocumentParams(editor.file))
        assert not await editor.published.get()

    edit(session)


def test_hover_gives_types_and_shapes(edit):
    async def session(editor):
        assert await editor.hover("let wi|de") == "wide: f32[r.size, N]"
        assert await editor.hover("f32(|x[") == "x: f16[M, N]"
        assert await editor.hover("sum(x|,") == "x: f32[r.size, N]"
        assert await editor.hover("axis = 1|)") == "f32[r.size]"
        assert await editor.hover("|twice(") == "fn twice(v)\nTwice its argument."
        assert (await editor.hover("|sum(")).startswith("sum(x, axis?, keepdims?)\nSum")
        assert await editor.hover("= |a &") == "a: f32[N] // if T = f32"
        assert await editor.hover("|const") is None

    edit(session)


def test_definitions(edit, tmp_path):
    async def session(editor):
        places = {"f32(|x[": "(|x: f16", "sum(|x": "let |x", "y[|r]": "|r in", ", |ROWS": "|ROWS ="}
        for use, declaration in (places | {"tiles(|M": "[|M, N", "twice(|wide": "|wide ="}).items():
            found = await editor.definition(use)
            assert (found.uri, found.range.start) == (editor.file.uri, editor.at(declaration))
        for use, line in ("|twice(", 1), ('"|库', 0):
            found = await editor.definition(use)
            assert (found.uri, found.range.start.line) == ((tmp_path / "库.tile").as_uri(), line)
        assert await editor.definition("|sum(") is None

    edit(session)


def test_completion_works_in_an_unfinished_statement(edit):
    async def session(editor):
        assert await editor.type(SOURCE.replace("twice(wide);", "twi"))
        words = await editor.completions("= twi|")
        assert {"wide", "r", "M", "ROWS", "twice", "softmax", "vadd", "bf16", "parallel"} <= words
        assert not {"a", "T", "_extent"} & words
        await editor.type(SOURCE.replace("twice(wide);", "wide."))
        assert "shape" in await editor.completions("wide.|")
        await editor.type("kernel k(x: f32[N]) {\n let total = x;\n for i in 0..N { let t = tot")
        assert {"total", "x", "i"} <= await editor.completions("= tot|")

    edit(session)


def test_formatting(edit):
    async def session(editor):
        await editor.type("const  A=1;")
        params = types.DocumentFormattingParams(editor.file, types.FormattingOptions(4, True))
        (change,) = await editor.text_document_formatting_async(params)
        assert (change.new_text, change.range.end) == ("const A = 1;\n", editor.at("1;|"))

    edit(session)


def test_every_query_survives_every_half_typed_text(edit):
    async def session(editor):
        for end in range(1, len(SOURCE), 7):
            await editor.type(SOURCE[:end] + "}}")
            for query in editor.hover, editor.definition:
                await query(SOURCE[:end] + "|")
        assert not await editor.type(SOURCE)

    edit(session)


def test_a_bad_message_is_answered_and_the_server_goes_on():
    bodies = ["{", '{"id": "a", "method": "new"}', '{"id": 2, "method": "textDocument/hover"}']
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    answers = run_program(BUILD / "bin/tilec", "lsp", input=sent, status=1).stdout
    assert "-32700" in answers and '"id":"a","error"' in answers and '2,"result":null' in answers


def test_the_grammar_names_each_token(tilec, tmp_path):
    (tmp_path / "source.tile.json").write_text(tilec("help", "textmate").stdout)
    compiler = Grammars(tmp_path).compiler_for_scope("source.tile")
    state, scopes = compiler.root_state, {}
    text = SOURCE + "var v = var(0..1.5e3, 0xFF); /* a\nlet */ vadd(true); // in\n"
    for number, line in enumerate(text.splitlines(keepends=True)):
        state, regions = highlight_line(compiler, state, line, first_line=number == 0)
        for region in regions:
            scopes.setdefault(line[region.start : region.end].strip(), []).append(region.scope[-1])
    expected = {
        '"库.tile"': "string.quoted.double",
        "parallel": "keyword.control",
        "k": "entity.name.function",
        "f16": "storage.type",
        "sum": "support.function",
        "vadd": "support.function.instruction",
        "1.5e3": "constant.numeric",
        "0xFF": "constant.numeric",
        "..": "keyword.operator",
        "true": "constant.language",
        "// in": "comment.line.double-slash",
    }
    assert {word: scopes[word][0].removesuffix(".tile") for word in expected} == expected
    assert scopes["var"] == ["keyword.control.tile", "support.function.tile"]
    assert scopes["let"][-1] == "comment.block.tile"
