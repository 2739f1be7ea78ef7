"""Subwords that spell any text exactly, learnt and applied by SentencePiece."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from paddle_lite_core import _core
from paddle_lite_core.errors import BadDataError, InvalidArgumentError, NotFoundError
from paddle_lite_core.extras import needs_extra

with needs_extra("corpus", "a vocabulary"):
    import sentencepiece

FILE_NAME = "vocabulary.model"
_LONGEST_PIECE = 16
_MOST_MODEL_BYTES = 64 << 20
_SPACE_MARK = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece would turn it into a space.
_PROBE = " a\t \N{FULLWIDTH LATIN CAPITAL LETTER A}  \N{LINEAR B SYLLABLE B008 A}<s> "


class Vocabulary:
    """`decode(encode(texts)) == texts`, whatever they are. One serves both languages."""

    PAD_ID, BEGIN_ID, END_ID = 0, 1, 2

    def __init__(self, model: bytes) -> None:
        """`model` is a SentencePiece model that changes no text, and has our three ids."""
        self.model = model
        self._pieces = sentencepiece.SentencePieceProcessor()
        try:
            self._pieces.LoadFromSerializedProto(model)
        except (RuntimeError, ValueError) as error:
            raise BadDataError("it is not a SentencePiece model") from error
        self._mark = [self._pieces.piece_to_id(f"<0x{byte:02X}>") for byte in _SPACE_MARK.encode()]
        ids = self._pieces.pad_id(), self._pieces.bos_id(), self._pieces.eos_id()
        probes = [_PROBE, f"a{_SPACE_MARK}b"]
        if ids != (0, 1, 2) or self.decode(self.encode(probes)) != probes:
            raise BadDataError(
                "it must have the ids 0, 1 and 2 for padding, begin and end, and keep text "
                "exactly, as those of `plc corpus` do"
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Vocabulary":
        """From a corpus's folder, or from the file itself."""
        file = Path(path, FILE_NAME) if os.path.isdir(path) else Path(path)
        if not file.is_file():
            raise NotFoundError(f"there is no vocabulary '{file}'")
        try:
            if file.stat().st_size > _MOST_MODEL_BYTES:
                raise BadDataError("it has over 64 MiB")
            return cls(file.read_bytes())
        except BadDataError as error:
            raise BadDataError(f"cannot use the vocabulary '{file}': {error}") from error

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int) -> "Vocabulary":
        """Of at most `size` subwords. Characters that are too rare for one are spelt in bytes."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter([*sentences, "a b"]),
                required_chars=_SPACE_MARK,  # Spelt in bytes, it would not come back as a space.
                model_writer=model,
                vocab_size=size,
                hard_vocab_limit=False,
                seed_sentencepiece_size=8 * size,
                max_sentencepiece_length=_LONGEST_PIECE,
                max_sentence_length=1 << 16,
                byte_fallback=True,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                add_dummy_prefix=False,
                pad_id=cls.PAD_ID,
                bos_id=cls.BEGIN_ID,
                eos_id=cls.END_ID,
                unk_id=3,
                num_threads=_core.cpu_cores(),
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            if "smaller than required_chars" in str(error):
                raise InvalidArgumentError(
                    f"a vocabulary of {size:,} has no room for the text's common characters"
                ) from error
            raise BadDataError(f"no vocabulary can be learnt from this text: {error}") from error
        return cls(model.getvalue())

    def __len__(self) -> int:
        return len(self._pieces)

    def piece(self, number: int) -> str:
        """How an id is shown. A space is written as a low block."""
        return str(self._pieces.id_to_piece(number))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, with none for its begin or end."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts, not one text")
        ids: list[list[int]] = self._pieces.encode(list(texts), num_threads=_core.cpu_cores())
        for index, text in enumerate(texts):
            if _SPACE_MARK in text:
                parts = self._pieces.encode(text.split(_SPACE_MARK), num_threads=1)
                ids[index] = [n for part in parts for n in self._mark + part][len(self._mark) :]
        return ids

    def decode(self, sentences: Iterable[Iterable[int]]) -> list[str]:
        """The ids for padding, begin and end give no text."""
        return [self._pieces.decode([int(number) for number in ids]) or "" for ids in sentences]
