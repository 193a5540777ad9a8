"""The state of a customer: their record, and whether they take marketing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from projections.events import Recorded
from projections.events.customer import CustomerErasureOrdered, CustomerRecord, MarketingSet, RecordSet
from projections.events.session import SessionErased
from projections.fold import Fold
from projections.requests import Requests


@dataclass(frozen=True, slots=True)
class Customer:
    opted_out: bool = False
    record: CustomerRecord | None = None
    requests: Requests = field(default_factory=Requests)
    erasing: Mapping[str, tuple[int, ...]] | None = None
    """The worklist of an erasure that is not finished."""

    def is_live(self, number: int) -> bool:
        """A customer has no conversations to end."""
        return True


def evolve(customer: Customer, recorded: Recorded) -> Customer:
    customer = replace(customer, requests=customer.requests.after(recorded))
    match event := recorded.event:
        case MarketingSet():
            return replace(customer, opted_out=event.opt_out)
        case RecordSet():
            return replace(customer, record=event.sealed)
        case CustomerErasureOrdered():
            return replace(customer, erasing=event.sealed.sessions if event.sealed else {})
        case SessionErased():
            return replace(customer, record=None, erasing=None)
    return customer


CUSTOMER_FOLD = Fold(Customer(), evolve)
