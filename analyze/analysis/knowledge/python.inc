// The standard library, and loaders of data that are no framework of their own.
{.name = "Python",
 .frames = {
     {"threading.py", "wait acquire join _wait_for_tstate_lock", kWaitsForLock | kOnlyWraps},
     {"selectors.py socket.py ssl.py", "select accept readinto read recv*", kWaitsForSocket | kOnlyWraps},
     {"queue.py multiprocessing/queues.py socketserver.py socket.py asyncio/base_events.py",
      "get serve_forever accept _run_once", kAwaitsWork},
     {"*.py", "*", kSleeps, "*time.sleep(*"},
     {"*.py", "*", kWaitsForLock, "*.acquire(* with?*[lL]ock*: with?*mutex*:"},
     {"datasets/arrow_dataset.py datasets/iterable_dataset.py tensorflow/python/data/ops/* grain/* webdataset/*",
      "__next__ __iter__ iter", kLoadsBatch},
 }},
