#include "../../../tools/sph/measurements.h"
#include "program.h"

static struct curve curve;

static bool read_saved(void) {
    static const char *const columns[] = {"t_s", "P1_Pa"};
    curve_free(&curve);
    return read_measurements(".", &(struct measurements){"m.csv", columns, 2, -10, 2000}, &curve);
}

static void check_saved(const char *what) {
    if (!read_saved())
        fail_msg("%s\n%s", what, rigel_error_message());
    assert_int_equal(curve.count, 2);
    assert_true(curve.samples[0].time == 0.5 && curve.samples[0].value == -2);
    assert_true(curve.samples[1].time == 1 && curve.samples[1].value == 1250.5);
}

TEST(measurements_are_read_however_they_were_saved) {
    static const char *const forms[] = {
        "t_s,P1_Pa\n0.5,-2\n1,1250.5",
        "\ufefft_s,P1_Pa\r\n0.5,-2\r\n1,1250.5\r\n\r\n",
        "t_s,P1_Pa\rs,Pa\r0.5,-2\r1,1250.5\r",
        "sep=;\nt_s;P1_Pa\n0,5;-2\n1;1250,5\n",
        "t_s\tP1_Pa\n0.5\t\u22122\n1\t1.2505E+03\n",
        "\"t_s\",\"P1_Pa\"\n\"0,5\",\"-2\"\n\"1\",\"1250,5\"\n",
        "Run 7,,\n,,\n T (s) , p1 [Pa] ,\n .5 ,\u00a0-2,\n,,\n# checked\n+1,1250.50,\n",
        "note,P1_Pa,t_s\n\"wet, cold\",-2,0.5\n,1250.5,1\n",
        "  t_s   P1_Pa\n  0.5      -2\n  1.0  1250.5\n",
    };
    enter_scratch();
    for (size_t i = 0; i < COUNT(forms); i++) {
        write_file("m.csv", forms[i]);
        check_saved(forms[i]);
    }
    shell(0, "iconv -f UTF-8 -t UTF-16 m.csv >wide && mv wide m.csv");
    check_saved("UTF-16");
}

TEST(damaged_measurements_are_refused_by_file_and_line) {
    static const char *const damage[][2] = {
        {"", "m.csv has no header with the column t_s"},
        {"t_s,P1_kPa\n0,1\n", "m.csv has no header with the column P1_Pa"},
        {"t_s,P1_Pa\n\n", "m.csv has no rows"},
        {"t_s,P1_Pa,P1_Pa\n0,1,2\n", "m.csv, line 1: two columns are named P1_Pa"},
        {"t_s,P1_Pa\r\n\r\n0,1\r\n1\r\n", "m.csv, line 4: P1_Pa has no value"},
        {"t_s,P1_Pa\n0,#N/A\n", "m.csv, line 2: P1_Pa is \"#N/A\""},
        {"t_s,P1_Pa\n0,1\n#REF!,2\n", "m.csv, line 3: t_s is \"#REF!\""},
        {"t_s,P1_Pa\n0,nan\n", "m.csv, line 2: P1_Pa is \"nan\""},
        {"t_s,P1_Pa\n0,5,1,5\n", "m.csv, line 2: 4 cells, but the header has 2"},
        {"t_s,P1_Pa\n0.5,1\n1,\"1,250\"\n", "m.csv, line 3: P1_Pa is \"1,250\", but the decimal"},
        {"t_s,P1_Pa\n2,1\n1,1\n", "m.csv, line 3: t_s is 1 after 2"},
        {"t_s,P1_Pa\n-1,1\n", "m.csv, line 2: t_s is -1"},
        {"t_s,P1_Pa\n0,9999\n", "m.csv, line 2: P1_Pa is 9999, outside"},
    };
    enter_scratch();
    for (size_t i = 0; i < COUNT(damage); i++) {
        write_file("m.csv", damage[i][0]);
        assert_false(read_saved());
        must_contain(rigel_error_message(), damage[i][1]);
    }
    shell(0, "printf 'PK\\0\\0' >m.csv");
    assert_false(read_saved());
    must_contain(rigel_error_message(), "m.csv", "not text");
}
