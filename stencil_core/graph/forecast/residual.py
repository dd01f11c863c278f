"""The residual of `fast` and `default`."""

from stencil_core.config import Config
from stencil_core.graph.forecast.phases import SMALLER_FEATURES, SMALLER_TABLES, Phase, in_bytes
from stencil_core.graph.forecast.sizes import Sizes
from stencil_core.tuning.costs import DENSE_PRODUCT_SECONDS
from stencil_core.tuning.model import DIFFUSED_COLUMNS, SAMPLE_ROWS, Recipe


def residual_phase(sizes: Sizes, config: Config) -> Phase:
    """Diffusing the inputs, the principal axes of a sample of that, and the whole vectors by view."""
    rounds, sampled = Recipe().rounds, min(sizes.nodes, SAMPLE_ROWS)
    spectral = Recipe().for_graph(sizes.nodes).spectral_columns
    features = min(sum(source.width for source in sizes.sources), max(DIFFUSED_COLUMNS, config.dimensions))
    width = (len(rounds) + 1) * features + len(rounds) * spectral
    memory: dict[str, float] = {
        SMALLER_FEATURES: 2 * (sizes.nodes * features + sampled * width),
        SMALLER_TABLES: sizes.nodes * (2 * spectral + (sizes.views + 4) * config.dimensions),
    }
    diffusion = sizes.propagation_seconds(max(rounds) * (features + spectral + config.dimensions))
    return Phase(in_bytes(memory), diffusion + (sampled + 8 * width) * width**2 * DENSE_PRODUCT_SECONDS)
