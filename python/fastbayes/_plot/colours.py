"""The colours of classes and actions."""

import numpy as np
from matplotlib.colors import hsv_to_rgb, to_hex

from .._rule import Rule


def class_colour(k: int) -> str:
    """Class k's colour: one of Matplotlib's usual ones, or past those a well spread hue."""
    if k < 9:
        # C7 is skipped, since grey is for actions such as reject.
        return f"C{k + (k >= 7)}"
    # Steps of the golden ratio keep any run of hues far apart.
    return to_hex(tuple(hsv_to_rgb([k * 0.618034 % 1, 0.9, 0.45 + 0.25 * (k % 3)])))


def action_colours(rule: Rule) -> list[str]:
    """Each action's colour: that of the one class that it suits best, or else a grey.

    No class's colour is used twice. Once the greys run out, actions get colours that no class has.
    """
    mean_row = rule.model.priors @ rule.model.means
    costs = rule.loss.matrix + sum(mean_row[j] * loss.matrix for j, loss in rule._amounts)
    suited = [np.flatnonzero(row == costs.min(axis=0)) for row in costs]
    colours: list[str] = []
    greys = iter(["0.35", "0.85", "0.0"])
    for a in range(len(rule.actions)):
        own = class_colour(suited[a][0]) if a < len(costs) and len(suited[a]) == 1 else None
        if own is None or own in colours:
            own = next(greys, class_colour(costs.shape[1] + a))
        colours.append(own)
    return colours
