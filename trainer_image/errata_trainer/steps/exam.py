"""The exam step: whether the base may judge questions, and how its verdicts are to be read."""

from errata.judging import exam
from errata.steps import Examined, ExamTask
from errata_trainer.asking.judge import connect_judge


async def examine(task: ExamTask) -> Examined:
    async with connect_judge(task.engines, task.fingerprint) as ask:
        return Examined(result=await exam.take(ask))
