"""Prints, as JSON, the means that cmdstanpy, ArviZ and GetDist read from each folder of draws."""
import contextlib
import json
import sys

import arviz
import cmdstanpy
import getdist
import numpy


def read(folder):
    fit = cmdstanpy.from_csv(folder)
    data = arviz.from_cmdstanpy(fit)
    assert not data.sample_stats["diverging"].isnull().any()
    by_arviz = {}
    for name, values in data.posterior.data_vars.items():
        for index, mean in numpy.ndenumerate(values.mean(("chain", "draw")).values):
            by_arviz[name + (str([i + 1 for i in index]).replace(" ", "") if index else "")] = mean
    samples = getdist.loadMCSamples(folder + "/getdist", no_cache=True)
    names = samples.getParamNames().list()
    return {
        "Chains": fit.chains,
        "Draws": fit.num_draws_sampling,
        "Stan": dict(zip(fit.column_names, fit.draws().mean(axis=(0, 1)))),
        "ArviZ": by_arviz,
        "GetDist": dict(zip(names, samples.getMeans())),
        "Lower": {name: samples.getLower(name) for name in names},
    }


with contextlib.redirect_stdout(sys.stderr):
    readings = [read(folder) for folder in sys.argv[1:]]
json.dump(readings, sys.stdout)
