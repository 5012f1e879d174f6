"""A workload that is unlike the others: a help desk's messages. usage: tickets.py COUNT [SEED]

Its text is in several scripts, its ids are no UUIDs, and its times are out of order. It has tags, metadata, arrays,
fields that most events lack, and numbers that nearly all differ.
"""

import datetime
import random
import sys
from collections.abc import Iterator
from typing import Any

from workload import compact

VOCABULARIES = [
    "заказ оплата доставка ошибка возврат склад курьер счёт адрес сегодня почему спасибо".split(),
    "παραγγελία πληρωμή σφάλμα επιστροφή αποθήκη διεύθυνση σήμερα ευχαριστώ".split(),
    "注文 支払い 配送 エラー 返品 倉庫 住所 今日 ありがとう 🙂 📦".split(),
    "order payment delivery refund warehouse address today thanks façade naïve".split(),
]
TYPES = {"ticket.opened": 2, "ticket.replied": 6, "ticket.escalated": 1, "ticket.closed": 2}


def events(count: int, seed: int = 1) -> Iterator[dict[str, Any]]:
    rng = random.Random(seed)
    start = datetime.datetime(2024, 1, 1)
    for n in range(count):
        ticket = rng.randrange(count // 5)
        data = {
            "text": " ".join(rng.choices(VOCABULARIES[ticket % len(VOCABULARIES)], k=rng.randint(3, 20))),
            "customer": ticket // 2,
            "minutes": round(rng.expovariate(1 / 40), 6),
            "labels": rng.sample(["billing", "urgent", "vip", "bug", "spam"], k=rng.randrange(3)),
        }
        if n % 7 == 0:
            data["agent"] = {"name": f"agent {rng.randrange(200)}", "level": rng.randrange(3)}
        yield {
            "id": f"m{n}",
            "stream": f"ticket/{ticket}",
            "type": rng.choices(list(TYPES), list(TYPES.values()))[0],
            "time": (start + datetime.timedelta(seconds=rng.randrange(700 * 86_400))).isoformat() + "Z",
            "tags": [f"customer:{ticket // 2}", f"queue:{ticket % 9}"],
            "metadata": {"channel": rng.choice(["mail", "chat", "phone"])},
            "data": data,
        }


if __name__ == "__main__":
    for event in events(*map(int, sys.argv[1:3])):
        print(compact(event))
