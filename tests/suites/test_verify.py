from tests.suites.building import JPEG, boxes, frames, video, write


def test_every_problem_is_listed_at_once(cli, tmp_path):
    lengths = {"Deer": 71, "Skiing": 81, "Football1": 74, "KiteSurf": 84, "Bird2": 99}
    for name, count in lengths.items():
        write(tmp_path / "otb" / name, {"groundtruth_rect.txt": boxes(count), **frames("img", 1, count)})
    damage = {
        "Deer/img/0005.jpg": JPEG[:-20],
        "Deer/img/0009.jpg": "",
        "Skiing/groundtruth_rect.txt": boxes(80),
        "Football1/groundtruth_rect.txt": boxes(2) + "1,2,x,4\n",
    }
    write(tmp_path / "otb", damage)
    (tmp_path / "otb/KiteSurf/img/0030.jpg").unlink()
    done = cli("data", "verify", "--suite", "otb", "--data", "otb")
    assert done.returncode == 2
    for part in ("Basketball", "Woman", "0005.jpg", "0009.jpg", "80 rows", "line 3", "lacks 30", "1 of 100"):
        assert part in done.stdout
    assert "2 of 100" in cli("data", "verify", "--suite", "otb", "--data", "otb", "--quick").stdout


def test_a_sound_folder_passes(cli, tmp_path):
    write(tmp_path / "mine", {"a/gt.txt": boxes(3), "b.txt": boxes(2), **frames("a", 1, 3)})
    video(tmp_path / "mine/b.mp4", 2)
    done = cli("data", "verify", "--suite", "mine")
    assert (done.returncode, "2 of 2" in done.stdout) == (0, True)


def test_annotations_alone_pass_with_a_note(cli, real_data):
    done = cli("data", "verify", "--suite", "uav20l", "--data", real_data / "annotations/uav123")
    assert (done.returncode, "20 of 20" in done.stdout, "trackers cannot run" in done.stdout) == (0, True, True)
