"""Learning from what the provider said of a context."""

import logging
from dataclasses import asdict, replace

from recapper.models import prompt_tokens
from recapper.store.conversation import Transaction
from recapper.view.calibration import UsageCalibration
from recapper.view.report import Context

logger = logging.getLogger("recapper")


def calibration_of(tx: Transaction) -> UsageCalibration:
    return UsageCalibration(**tx.header.get("calibration") or {})


def note_usage(tx: Transaction, context: Context, usage: object) -> bool:
    """Returns False where the server seems to have cut the request short, which is nothing to learn from."""
    calibration, counted = calibration_of(tx), context.report.counted
    if not (counted and (reported := prompt_tokens(usage))):
        return True
    if calibration.was_truncated(counted, reported):
        logger.warning(
            "The server read %d tokens of about %d, so it seems to have dropped the rest. "
            "Lower the budget, or raise the server's context length.",
            reported,
            counted,
        )
        return False
    tx.header.put("calibration", asdict(calibration.measured(counted, reported)))
    return True


def note_overflow(tx: Transaction, context: Context) -> None:
    calibration, report = calibration_of(tx), context.report
    fixed = sum(part.tokens for part in report.parts if part.kind in ("system", "tools"))
    tx.header.put("calibration", asdict(calibration.refused(report.counted, fixed, report.budget, tx.header.length)))


def forget_overflow(tx: Transaction) -> None:
    tx.header.put("calibration", asdict(replace(calibration_of(tx), limit=0)))
