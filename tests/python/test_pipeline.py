"""Steps for data pipelines. test_torch.py runs them in torchvision and MONAI."""


def test_steps_return_the_very_object_also_after_pickling(python):
    run = python.run("""
        import copy, pickle

        def work(data):
            launch()
            return data

        steps = [kprof.RangePush("both"), work, kprof.Mark("between"), kprof.Range("one")(work),
                 kprof.Range()(work), kprof.RangePop()]
        for pipeline in steps, pickle.loads(pickle.dumps(steps)), copy.deepcopy(steps):
            for data in {"image": 1}, [1, 2], (1,), None:
                assert all(step(data) is data for step in pipeline)
        assert kprof.Mark("pair")(1, 2) == (1, 2)
    """)
    assert python.launches(run) == {"both": 12, "both/one": 12, "both/work": 12}
    assert python.marks(run) == {"both/between": 12, "pair": 1}


def test_a_failed_step_or_a_spare_pop_does_no_lasting_harm(python):
    run = python.run("""
        push, pop = kprof.RangePush("steps"), kprof.RangePop()
        with kprof.range("epoch"):
            push(0), push(0), push(0)
            launch(1)
            pop(0), pop(0)
            launch(2)
    """)
    assert python.launches(run) == {"epoch/steps": 1, "epoch": 2}


def test_a_wrapped_transform_passes_for_the_original(python):
    run = python.run("""
        import copy, pickle

        class Scale:
            factor = 2

            def __call__(self, data, *, extra=0):
                launch()
                return data * self.factor + extra

        scale = Scale()
        wrapped = kprof.Range()(scale)
        wrapped.factor = 3
        for each in wrapped, pickle.loads(pickle.dumps(wrapped)), copy.deepcopy(wrapped):
            assert isinstance(each, Scale) and each(2, extra=1) == 7
        assert scale(2) == 6
    """)
    assert python.instances(run) == {"Scale": 3}
