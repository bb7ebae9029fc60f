"""A threshold set for 5% false alarms, on tweets that neither the model nor the threshold saw.

python benchmarks/threshold.py
"""

import pandas as pd
from corpora import DATA

import nadakata

if __name__ == "__main__":
    tweets = pd.read_csv(DATA / "text" / "id-abusive.csv", keep_default_na=False).drop_duplicates("text")
    unseen = tweets.sample(frac=0.3, random_state=0)
    positive = next(label for label in tweets.label.unique() if label != "clean")
    model = nadakata.train(tweets.drop(unseen.index), positive=positive, false_alarms=0.05)
    flagged = model.score(unseen).predicted == positive
    print(model.metrics["decision"])
    print(f"{len(unseen)} unseen rows: false alarms {flagged[unseen.label != positive].mean():.1%}", end=", ")
    print(f"recall {flagged[unseen.label == positive].mean():.1%}")
