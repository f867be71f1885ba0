"""The weekly e-mail to each tutor: counts and a link, and no learner."""

from collections import Counter

from jobs.notifications import digest
from jobs.notifications.notify import MailConfig
from jobs.notifications.templating import render
from trustcast.alerts.wording import sentences
from trustcast.state.in_memory import OptionsFor
from trustcast.store import outbox, weekly_mails
from trustcast.store.calls import workloads
from trustcast.store.calls.workloads import Workload
from trustcast.store.database import Store, lock

PATH = "/weekly-email"  # of the page that stops and starts it
STOP_PATH = f"{PATH}/stop"


def queue_owed(store: Store, options: OptionsFor, config: MailConfig, *, settled: bool) -> None:
    """Only once the run has `settled` or stalled, so that the counts are of all their courses.

    Each e-mail is stored with the mark of its week, so of two schedulers one queues it.
    """
    with store.read() as db:
        if not (settled or digest.has_stalled(db)) or not (owed := weekly_mails.owed(db)):
            return
        counts = {each.email: each for each in workloads.workloads(db)}
    with store.write() as db:
        lock(db, "programs")
        for email, week_end in weekly_mails.owed(db).items() & owed.items():
            token = weekly_mails.record(db, email, week_end)
            if own := counts.get(email):
                languages: list[str] = sorted(options(name.course).language for name in own.weeks)
                ((language, _),) = Counter(languages or [config.language]).most_common(1)
                outbox.add(db, [email], compose(own, language, token, config))


def compose(own: Workload, language: str, token: str, config: MailConfig) -> outbox.Mail:
    texts, url = sentences(language)["weekly"], config.url.rstrip("/")
    counts = {
        "calls": own.open,
        "needed": round(own.needed),
        "follow_ups": own.follow_ups,
        "no_shows": own.no_shows,
        "gone": own.gone,
    }
    # Each count has a sentence for none, for one and for several. An empty one is left out.
    worded = {name: texts[name][min(count, 2)].format(count) for name, count in counts.items()}
    if own.trusted < 2:
        worded["needed"] = ""
    elif own.trusted < own.open:
        sentence = texts["needed_of_trusted"][min(counts["needed"], 2)]
        worded["needed"] = sentence.format(needed=counts["needed"], trusted=own.trusted)
    stop_link = f"{url}{STOP_PATH}?token={token}"
    variables = counts | {
        "language": language,
        "headline": worded.pop("calls"),
        "details": [each for each in worded.values() if each],
        "doubtful": own.doubtful,
        "link": url + workloads.PATH,
        "stop_link": stop_link,
        "say": texts,
    }
    names = ("weekly_subject.txt", "weekly.txt", "weekly.html")
    subject, text, html = (render(name, variables, config.templates) for name in names)
    return outbox.Mail(" ".join(subject.split()), text, html, unsubscribe=stop_link)
