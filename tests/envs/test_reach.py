import numpy as np

from tablehand.envs.robot.kinematics import LOWER, UPPER, forward, inverse, is_beyond_reach, link_frames


def stretched_postures(count):
    postures = np.random.default_rng(0).uniform(LOWER, UPPER, (count, 7))
    postures[:, 3] = UPPER[3]
    return postures


def test_no_posture_is_beyond_reach():
    assert not any(is_beyond_reach(*forward(joints)) for joints in stretched_postures(2000))


def test_what_is_beyond_reach_is_not_solved_even_from_close_by():
    refused = 0
    for joints in stretched_postures(100):
        frames = link_frames(np.append(joints, [0, 0]))
        outward = frames[5, :3, 3] - frames[1, :3, 3]
        position, rotation = forward(joints)
        for metres in np.arange(0, 0.2, 0.0005):
            if is_beyond_reach(target := position + metres * outward / np.linalg.norm(outward), rotation):
                assert inverse(target, rotation, joints) is None
                refused += 1
                break
    assert refused == 100
