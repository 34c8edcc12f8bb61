sonde_test(report SOURCES stacks_report_test.cpp summary_report_test.cpp text_test.cpp
           USES sonde_report)
