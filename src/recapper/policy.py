"""The shares, weights and thresholds that decide what a context holds, each with its reason."""

from dataclasses import dataclass, fields

from recapper.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The numbers behind every context. Change some with `Memory(store, policy=Policy(kept_share=0.5))`.

    The room is the budget less the system prompt and the tools. A field named `*_share` is from 0 to 1.
    """

    # Compacting

    kept_share: float = 0.3
    """Of the room for recent messages, how much stays after a cut. A deep cut is a rare one, so the cache lasts."""

    most_kept_share: float = 0.75
    """The most of that room that `keep` or a prepared cut may hold. More would need another cut almost at once."""

    counted_keep_share: float = 0.4
    """Of the room, what a `keep` in messages or turns may take when size caused the cut. Steps may be long."""

    counted_keep_tokens: int = 1000
    """That share is never less than this, so that a small budget still honours `keep`."""

    blanked_share: float = 0.5
    """Old tool results are blanked only if the messages then fit this share. Otherwise a cut would follow soon."""

    most_stubs: int = 40
    """With more blanked results than this, the next compaction is a cut, which folds them into the notes."""

    file_in_hand_share: float = 0.2
    """The most of the room that the file in hand may take, with its edits, to stay through a compaction."""

    least_freed_share: float = 0.2
    """A trigger in tokens waits until this share of the recent messages can leave, to be worth a cold cache."""

    least_trigger_tokens: int = 600
    """A lower trigger does not make the notes smaller still, since they would then hold nothing of use."""

    loop_margin: float = 1.5
    """How many times the largest recent tool loop is kept free for the next, where a cut would break its thinking."""

    prepare_share: float = 0.7
    """How near a compaction is when background work begins, so that the notes are ready in time."""

    step_tokens: int = 200
    """What a very large request leaves free, so that the newest step of its tool loop is still sent."""

    preview_share: float = 0.5
    """Of the room that it could have, what the preview of an oversized message takes, so that later turns fit too."""

    kept_preview_share: float = 0.75
    """The same for the last step that a cut has kept, which is all that the model has of the work in hand."""

    # The memory block

    least_block_share: float = 1 / 3
    """Of what the request leaves, what one large message may not take from the block."""

    dates_share: float = 0.25
    """Of the spare room after a compaction, the most that the dates on the recent messages take."""

    most_block_share: float = 0.6
    """The most of a small room that the block takes, so that the latest turns still fit."""

    block_base_tokens: int = 550
    """What the block may take in any budget: enough for the rules, the identifiers and a few quotations."""

    quoted_block_share: float = 0.15
    """Of the room, what a block of quotations may take besides. Quotations say less for their size than notes do."""

    written_block_share: float = 0.38
    """Of the room less the request, what a model's block may take. Its log answers most questions with no recall."""

    profile_tokens: int = 200
    """The most that each kind of note brings from the user's other conversations, apart from pins and rules."""

    # Sections take turns at the block's room in proportion to these weights, and leave what they do not use.

    summary_state_weight: float = 30
    """A summary's state is what the model carries on from."""

    alerts_weight: float = 20
    """Urgent signals and open promises are few, and costly to miss."""

    kept_results_weight: float = 20
    """A user's answer or a sub-agent's report cannot be fetched again."""

    short_results_weight: float = 2
    """Any other short result may be an answer too, but most only say that a call worked."""

    summary_log_weight: float = 12
    """A summary's log is asked for at about the size that this gives it."""

    identifiers_weight: float = 25
    """A tool's identifiers are short, and the next call fails without them."""

    failures_weight: float = 14
    """An agent that forgets a failure repeats it."""

    quotations_weight: float = 8
    """Quotations are all that is said of the messages that no model has read."""

    facts_weight: float = 6
    """The log repeats much of what the facts say."""

    files_weight: float = 3
    """Paths are short, so a small share holds many."""

    quoted_promises_weight: float = 4
    """With no model, a promise is quoted with all that may have ended it, which takes much room for what it tells."""

    edits_weight: float = 5
    """An agent that forgets an edit makes it twice, but the file itself can be read again."""

    # Quotations are chosen by the new words that they add. In a person's plain statement, each has a weight of 1.

    personal_quotation_weight: float = 3
    """What people say of themselves, their corrections and their orders are what they expect to be remembered."""

    detail_companion_share: float = 0.3
    """Of the messages that must come with a person's own detail, what counts against it. Other lines count them all."""

    reply_weight: float = 0.15
    """An assistant's reply mostly repeats the question, or can be worked out again."""

    identifier_reply_weight: float = 0.6
    """A reply with an identifier, such as a booking number, may be the only place that has it."""

    # What a model is asked to write. Talk is a conversation, and work is a tool loop.

    talk_state_share: float = 0.1
    """Of the block, the state in talk, where little is open at a time."""

    work_state_share: float = 0.3
    """Of the block, the state in work, which holds the findings, the changes and the plan."""

    talk_log_share: float = 0.7
    """Of the block, the log in talk. Its oldest part is condensed when it grows past this."""

    work_log_share: float = 0.3
    """Of the block, the log in work, which leaves room for the failed calls and the files."""

    talk_log_rate_share: float = 0.14
    """The size of the log against the talk that it covers."""

    work_log_rate_share: float = 0.06
    """The same for work, where most of the text is output."""

    condensed_share: float = 0.4
    """Of the log's room, what the condensed part takes. Less loses detail, and more is condensed again sooner."""

    longest_reply_tokens: int = 16_000
    """The most that one reply is asked to hold. Few models write more at a time."""

    most_read_tokens: int = 32_000
    """The most of one message that a model reads. Of a longer one it reads the two ends, so one result costs little."""

    # Recall

    large_recall_tokens: int = 2000
    """The excerpts for a message that plainly needs the past. They then hold most of what answers it."""

    small_recall_tokens: int = 400
    """The excerpts for a message that may need it, and for a large and pressing need once the allowance is spent."""

    mention_share: float = 0.15
    """Of a short message's words, what its rare ones must be. With fewer, most are chance matches in small talk."""

    most_recall_share: float = 0.5
    """The most of a small room that the excerpts of one message take."""

    spare_recall_share: float = 0.5
    """Of the spare room, what a need that is not pressing may take. More would only bring on a compaction."""

    recall_allowance_tokens: int = 2400
    """What recall may spend within `recall_allowance_messages`. Excerpts bring the next compaction nearer."""

    recall_allowance_messages: int = 20
    """The stretch of messages that the allowance is for."""

    large_need: float = 0.7
    """The need from which recall is large. A need of 1 is a question whose words are all in one past message."""

    small_need: float = 0.5
    """The need from which recall is small. Below it, the matches are mostly common words."""

    nearby_penalty: float = 0.5
    """Taken off the need of a question with "it" or "that", which is mostly about the last messages."""

    listener_penalty: float = 1.0
    """Taken off the need of a question about the listener, such as "How was your trip?"."""

    looks_back_bonus: float = 0.9
    """Added to the need of a sentence that points to the past, such as by "last time" or by a date."""

    about_someone_bonus: float = 0.5
    """Added to the need of a question about the speaker or a named person, of whom only the conversation tells."""

    after_match_share: float = 0.5
    """Of a match's score, what the next message gets, since it is often the answer. The one after gets half of that."""

    before_match_share: float = 0.3
    """The same for the messages before a match, which lead up to it."""

    period_share: float = 0.15
    """Of the best score, what any message gets for being from the period that the question names."""

    speaker_weight: float = 1.0
    """What is added to a message's score, as a part of it, for being by the speaker whom the question names."""

    period_weight: float = 1.0
    """The same for being from the day or the month that the question names."""

    same_day_weight: float = 0.3
    """The part of a day's best score that its other messages get, since a topic runs through a sitting."""

    most_companions: int = 8
    """After the best three, an excerpt that needs more other messages than this is left to the model's search."""

    faintest_share: float = 0.15
    """Of the best score, the least that an excerpt may have."""

    mention_faintest_share: float = 0.55
    """The same for a message that only mentions something. It gets the matches and their answers, and little else."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            is_share = field.name.endswith("_share")
            if type(value) not in (field.type, int) or not value >= 0 or (is_share and value > 1):
                allowed = "a share from 0 to 1" if is_share else "a whole number" if field.type is int else "a number"
                raise SettingsError(f"The policy's {field.name} must be {allowed}, not negative, and is {value!r}.")
