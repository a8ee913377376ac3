"""skline's jobs, with default settings, as functions of an edge list."""

import skline


def line_graph(edges):
    return skline.LineGraphEmbedding(random_state=0).fit_transform(edges)


def projected(edges):
    return skline.ProjectedLineGraphEmbedding(3, random_state=0).fit_transform(edges)


def mase(edges):
    return skline.EdgeCovariateMASE(3, random_state=0).fit_transform(edges)


def deletion(edges):
    return skline.DiagonalDeletionSVD(random_state=0).fit_transform(edges)


def reduction(edges):
    return skline.SBMReduction(random_state=0).fit_predict(edges)


def block_model(edges, k=3):
    return skline.EdgeBlockModel(k, random_state=0).fit_predict(edges)


def vertex_blocks(edges, k, directed, seed=0):
    model = skline.EdgeBlockModel(k, directed=directed, random_state=seed)
    return model.fit(edges).vertex_labels_.to_numpy()
