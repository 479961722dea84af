"""Every speed benchmark, or those named: `make bench`, or `make bench ROWS="million start_up"`."""

import json
import sys

import analyst
import clustering
import commands
import concurrency
import embedding
import modes

ROWS = {
    "paper_size": clustering.paper_size,
    "models_size": clustering.models_size,
    "embedding": embedding.embedding,
    "beside_bertopic": modes.beside_bertopic,
    "million": modes.million,
    "applying": modes.applying,
    "tenfold": commands.tenfold,
    "weekly": commands.weekly,
    "start_up": commands.start_up,
    "analyst": analyst.speed,
    "concurrency": concurrency.measure,
    "sampled_map": clustering.sampled_map,
    "noise": clustering.noise,
    "reproducing": modes.reproducing,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ROWS):
        sys.exit(f"Unknown rows: {', '.join(sorted(unknown))}. Known: {', '.join(ROWS)}.")
    for name in sys.argv[1:] or ROWS:
        print(json.dumps({name: ROWS[name]()}, indent=2), flush=True)
