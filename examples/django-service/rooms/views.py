import json
from datetime import datetime

from django.contrib.auth.decorators import login_required
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods

from rooms.booking import Refused, book, cancel
from rooms.models import Booking, Room


@login_required
def bookings(request, name):
    room = get_object_or_404(Room, name=name)
    if request.method == "GET":
        return JsonResponse({"starts": [each.start.hour for each in room.bookings.all()]})
    wanted = json.loads(request.body)
    start, end = datetime.fromisoformat(wanted["start"]), datetime.fromisoformat(wanted["end"])
    try:
        booking = book(room, request.user, start, end, wanted["people"])
    except Refused as refusal:
        return JsonResponse({"error": str(refusal)}, status=409)
    return JsonResponse({"id": booking.pk}, status=201)


@login_required
@require_http_methods(["DELETE"])
def booking(request, number):
    cancel(get_object_or_404(Booking, pk=number), request.user)
    return HttpResponse(status=204)
