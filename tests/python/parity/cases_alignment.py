"""CTC and Viterbi decoding. The layers that only Fluid has are in fluid/cases.py."""

from parity.cases import lines

_FRAMES = "P.concat([cube, cube * cube, -cube], 1).transpose([1, 0, 2])"
_CTC = f'{_FRAMES}, (ids % 3 + 1).astype("int32"), label.flatten() + 6, label.flatten()'

OTHER_ROUTE = lines(f"""
    F.ctc_loss({_CTC}), F.ctc_loss({_CTC}, reduction="none", norm_by_times=True)
    nn.CTCLoss(0, "sum")({_CTC})
    F.ctc_loss({_FRAMES}, (ids % 3).astype("int32"), label.flatten() + 6, label.flatten() + 1, 3)
""")
STEPPED = lines("""
    [v.reshape([-one]) for v in P.text.viterbi_decode(cube, w([4, 4]), label.flatten())]
    [v.reshape([-one]) for v in P.text.ViterbiDecoder(w([4, 4]), False)(cube, label.flatten())]
""")
