"""Random gradebooks, and one learner's total by Moodle's rules in exact, plain arithmetic."""

from collections import Counter
from fractions import Fraction
from statistics import median

USUAL = ["natural", "natural", "weighted_mean", "simple_weighted_mean", "mean"]
RARE = ["median", "lowest", "highest", "mode", "mean_with_extra_credit"]
WITH_EXTRA_CREDIT = ("natural", "simple_weighted_mean", "mean_with_extra_credit")


def random_scheme(rng):
    """`category` and `assessment` fields. Some categories are empty, and some work weighs 0."""

    def placed(parent):
        method, node = parent["aggregation"], {"out_of": rng.choice([5, 10, 10, 20, 100])}
        if parent.get("alike"):
            return {"out_of": 10}
        if rng.random() < 0.2:
            node["minimum"] = rng.choice([1, 2, -5])
        if method in WITH_EXTRA_CREDIT and rng.random() < 0.2:
            node["extra_credit"] = True
        if method == "weighted_mean" or (method == "natural" and rng.random() < 0.3):
            node["weight"] = rng.choice([0, 10, 25, 40, 70])
        if method == "mean_with_extra_credit" and "extra_credit" in node:
            node["weight"] = rng.choice([1, 2])
        return node

    def rules():
        limit = rng.choice(["drop_lowest", "drop_lowest", "keep_highest"])
        return {
            "aggregation": rng.choice(USUAL if rng.random() < 0.85 else RARE),
            "exclude_empty": rng.random() < 0.5,
            "alike": rng.random() < 0.2,
            limit: rng.choice([0, 0, 1, 2]),
        }

    categories, items = [{"category": "course"} | rules()], []
    for number in range(rng.randrange(5)):
        parent = rng.choice(categories)
        own = {"category": f"c{number}", "parent": parent["category"]}
        categories.append(own | placed(parent) | rules())
    for number in range(rng.randrange(1, 13)):
        parent = rng.choice(categories)
        items.append({"assessment": f"i{number}", "category": parent["category"]} | placed(parent))
    return categories, items


def random_scores(rng, categories, items):
    """By id: a score, or "excused". A category's score is an override."""
    scores, done = {}, rng.choice([0, 0.3, 0.8, 1])
    bounds = Reference(categories, items).bounds
    for node in filter(lambda each: bounds(each)[1], items + categories[1:]):
        low = 0 if node.get("aggregation") == "natural" else node.get("minimum", 0)
        if rng.random() < 0.07:
            scores[id_of(node)] = "excused"
        elif rng.random() < (done if "assessment" in node else 0.07):
            scores[id_of(node)] = low + (node["out_of"] - low) * Fraction(rng.randrange(5), 4)
    return scores


def id_of(node):
    return node.get("assessment") or node["category"]


class Reference:
    def __init__(self, categories, items, *, empty_is_zero=False):
        self.root, self.empty_is_zero = categories[0], empty_is_zero
        self.children = {each["category"]: [] for each in categories}
        for node in sorted(items + categories[1:], key=lambda n: (len(id_of(n)), id_of(n))):
            self.children[node.get("parent") or node["category"]].append(node)

    def total(self, scores):
        score, low, high = self.grade(self.root, scores)
        return None if score is None or high == low else float((score - low) / (high - low))

    def bounds(self, node):
        if node.get("aggregation") != "natural":
            return Fraction(node.get("minimum", 0)), Fraction(node.get("out_of", 100))
        weights = self.natural_weights(node)
        maxima = [
            self.bounds(child)[1]
            for child in self.children[node["category"]]
            if weights[id_of(child)] and not child.get("extra_credit")
        ]
        if self.may_drop(node):
            maxima = maxima[node.get("drop_lowest", 0) :][: node.get("keep_highest") or None]
        return Fraction(0), Fraction(sum(maxima))

    def natural_weights(self, category):
        children = self.children[category["category"]]
        regular = [each for each in children if not each.get("extra_credit")]
        free = [each for each in regular if "weight" not in each]
        fixed = Fraction(sum(each.get("weight", 0) for each in regular), 100)
        free_points = sum(self.bounds(each)[1] for each in free)
        points = sum(self.bounds(each)[1] for each in regular if each.get("weight") != 0)
        weights = {}
        for child in children:
            if "weight" in child:
                weight = Fraction(child["weight"], 100)
                if child in regular and fixed and (fixed > 1 or not free):
                    weight /= fixed
            elif child in free:
                weight = free_points and max(1 - fixed, 0) * self.bounds(child)[1] / free_points
            else:
                weight = points and self.bounds(child)[1] / points
            weights[id_of(child)] = weight
        return weights

    def may_drop(self, category):
        if category["aggregation"] != "natural":
            return True
        children, weights = self.children[category["category"]], self.natural_weights(category)
        if any("assessment" not in each or each.get("extra_credit") for each in children):
            return False
        return len({(each["out_of"], weights[id_of(each)]) for each in children}) <= 1

    def grade(self, node, scores):
        """Its score or None, and the learner's own minimum and maximum."""
        low, high = self.bounds(node)
        stated = scores.get(id_of(node))
        if "assessment" in node:
            return stated, low, high
        if stated is not None:  # a natural category's override is drawn as a share of `out_of`
            natural = node["aggregation"] == "natural"
            return stated * high / node["out_of"] if natural else stated, low, high
        natural, rows = node["aggregation"] == "natural", []
        for child in self.children[node["category"]]:
            if scores.get(id_of(child)) == "excused":
                continue
            score, least, most = self.grade(child, scores)
            if score is None and node["exclude_empty"] and not self.empty_is_zero:
                continue
            floor, value = 0 if natural else least, None
            if score is not None:
                value = (score - floor) / (most - floor) if most else 1
            rows.append({"node": child, "value": value, "min": least, "max": most})
        any_marked = any(row["value"] is not None for row in rows)
        rows = self.limited(node, [row | {"value": row["value"] or 0} for row in rows])
        if not rows:
            return None, low, high
        if natural:
            score, high = self.natural(node, rows)
        else:
            value = self.mean(node["aggregation"], rows)
            score = None if value is None else low + min(max(value, 0), 1) * (high - low)
        return score if any_marked else None, low, high

    def limited(self, category, rows):
        if not self.may_drop(category):
            return rows
        extra = [row for row in rows if row["node"].get("extra_credit")]
        rest = [row for row in rows if row not in extra]
        if count := category.get("drop_lowest"):
            rest = sorted(rest, key=lambda row: (row["value"], -self.bounds(row["node"])[1]))[
                count:
            ]
        elif count := category.get("keep_highest"):
            rest = sorted(rest, key=lambda row: -row["value"])[:count]
        return rest + extra

    def natural(self, category, rows):
        weights = self.natural_weights(category)
        regular = [
            row
            for row in rows
            if weights[id_of(row["node"])] and not row["node"].get("extra_credit")
        ]
        points = sum(row["max"] for row in regular)
        if not points:
            return 0, 0
        whole = sum(weights[id_of(row["node"])] for row in regular)
        fixed = sum(weights[id_of(r["node"])] for r in regular if "weight" in r["node"]) / whole
        free_points = sum(row["max"] for row in regular if "weight" not in row["node"])
        score = 0
        for row in rows:
            if "weight" in row["node"]:
                score += row["value"] * points * weights[id_of(row["node"])] / whole
            elif row["node"].get("extra_credit"):
                score += row["value"] * row["max"]
            elif free_points:
                score += row["value"] * points * (1 - fixed) * row["max"] / free_points
        return min(max(score, sum(row["min"] for row in regular)), points), points

    def mean(self, method, rows):
        values = [row["value"] for row in rows]
        if method == "mode":
            return max((count, value) for value, count in Counter(values).items())[1]
        if method in ("median", "lowest", "highest"):
            return {"median": median, "lowest": min, "highest": max}[method](values)
        points = divisor = 0
        for row in rows:
            low, high = self.bounds(row["node"])
            weight = (
                high - low if method == "simple_weighted_mean" else row["node"].get("weight", 1)
            )
            points += weight * row["value"]
            divisor += 0 if row["node"].get("extra_credit") else weight
        if not divisor:
            return None if method == "weighted_mean" else points
        return Fraction(points) / divisor
