"""A stream's end drops its own entries from the launch caches, and no others."""


def test_a_handle_that_is_used_again_is_a_new_stream_in_every_thread(lab):
    run = lab.run("endless", "streams", 50)
    assert run.launches == run.executed
    assert sorted(run.by("stream").values()) == 50 * [3] + [50]


def test_other_streams_stay_cached(lab):
    steps = 5000
    run = lab.run("endless", "streams", steps, STANDIN_TALLY_STREAM_IDS=1)
    assert run.launches == run.executed == {"lasting": steps, "passing": 3 * steps}
    # kprof asks at a cache miss: once for each new stream and thread, and once for the lasting one.
    assert run.tally["cuStreamGetId()"] == 2 * steps + 1
